//! PNG and JPEG files.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use chimera_apps_common::input::InputError;
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::network::Shape;

/// The shares of red, green and blue in grey (ITU-R BT.601, as in Pillow and torchvision).
const LUMA: [f32; 3] = [0.299, 0.587, 0.114];

/// Intensities of 0 to 1, grey or RGB as the shape asks, with the channels innermost. Alpha is dropped.
pub(super) fn read(path: &Path, shape: Shape) -> Result<Vec<f32>, InputError> {
    let unreadable = |error| InputError::unreadable(path, &error);
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let samples = match file.fill_buf().map_err(unreadable)? {
        [0x89, b'P', b'N', b'G', ..] => png(file, shape),
        [0xff, 0xd8, ..] => jpeg(file, shape),
        _ => Err("is not a PNG or JPEG picture, and its name does not end in .npy".into()),
    }
    .map_err(|cause| InputError::new(path, cause))?;

    let mut intensities = Vec::with_capacity(shape.values());
    for pixel in samples.chunks_exact(samples.len() / shape.positions()) {
        let intensity = |channel: usize| f32::from(pixel[channel]) / 255.0;
        match (pixel.len(), shape.channels) {
            (1 | 2, channels) => intensities.extend((0..channels).map(|_| intensity(0))),
            (_, 1) => intensities.push((0..3).map(|c| LUMA[c] * intensity(c)).sum()),
            _ => intensities.extend((0..3).map(intensity)),
        }
    }
    Ok(intensities)
}

/// Called before decoding, so a huge picture is never unpacked.
fn check_size(width: usize, height: usize, shape: Shape) -> Result<(), String> {
    if !matches!(shape.channels, 1 | 3) {
        return Err(format!(
            "is a picture, but the model takes {} channels; give a .npy array",
            shape.channels
        ));
    }
    if (width, height) != (shape.width, shape.height) {
        return Err(format!(
            "is {width} × {height} pixels, but the model takes {} × {}; resize it",
            shape.width, shape.height
        ));
    }
    Ok(())
}

fn png(file: BufReader<File>, shape: Shape) -> Result<Vec<u8>, String> {
    let damaged = |error| format!("is a damaged PNG file: {error}");
    let mut decoder = png::Decoder::new(file);
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info().map_err(damaged)?;
    let (width, height) = reader.info().size();
    check_size(width as usize, height as usize, shape)?;
    let mut samples = vec![0; shape.positions() * reader.output_color_type().0.samples()];
    reader.next_frame(&mut samples).map_err(damaged)?;
    Ok(samples)
}

fn jpeg(file: BufReader<File>, shape: Shape) -> Result<Vec<u8>, String> {
    let damaged = |error| format!("is a damaged JPEG file: {error}");
    let options = DecoderOptions::default()
        .set_strict_mode(true)
        .jpeg_set_out_colorspace(ColorSpace::RGB);
    let mut decoder = JpegDecoder::new_with_options(file, options);
    decoder.decode_headers().map_err(damaged)?;
    let (width, height) = decoder.dimensions().unwrap_or_default();
    check_size(width, height, shape)?;
    decoder.decode().map_err(damaged)
}
