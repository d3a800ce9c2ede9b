//! Images and labels, from `.npy` arrays, picture files and text.

mod npy;
mod picture;

use std::fs;
use std::path::{Path, PathBuf};

use chimera_apps_common::input::{InputError, numbered_lines, read_text};

pub use self::npy::write_npy;
use crate::network::Shape;
use crate::{Error, Result};

/// The most values that one set of images may have: 8 GiB of them.
const MAX_VALUES: usize = 1 << 31;

/// A pixel p of 0 to 255 becomes (p / 255 − mean) / std.
#[derive(Clone, Debug)]
pub struct Normalisation {
    /// One for each channel, or one for all.
    pub mean: Vec<f32>,
    /// One for each channel, or one for all.
    pub std: Vec<f32>,
}

impl Normalisation {
    fn check(&self, channels: usize) -> Result<()> {
        for (flag, values) in [("--mean", &self.mean), ("--std", &self.std)] {
            if values.len() != 1 && values.len() != channels {
                return Err(Error::Usage(format!(
                    "{flag} has {} values; give one, or one for each of the model's {channels} channels",
                    values.len()
                )));
            }
        }
        let finite = self.mean.iter().all(|mean| mean.is_finite());
        if !finite || !self.std.iter().all(|&std| std.is_normal() && std > 0.0) {
            return Err(Error::Usage(
                "--mean must be finite, and --std finite and above 0".into(),
            ));
        }
        Ok(())
    }

    /// Normalises an intensity of 0 to 1.
    pub fn apply(&self, channel: usize, intensity: f32) -> f32 {
        (intensity - self.mean[channel % self.mean.len()]) / self.std[channel % self.std.len()]
    }
}

/// Normalised images of one shape.
#[derive(Clone, Debug)]
pub struct Images {
    /// That of each.
    pub shape: Shape,
    /// One image after another, each with its channels innermost.
    pub values: Vec<f32>,
}

impl Images {
    /// From whole images in NCHW order.
    pub fn from_nchw(shape: Shape, planar: &[f32]) -> Self {
        let mut values = vec![0.0; planar.len()];
        let images = values.chunks_exact_mut(shape.values());
        for (image, planes) in images.zip(planar.chunks_exact(shape.values())) {
            for (i, &x) in planes.iter().enumerate() {
                image[shape.place(i)] = x;
            }
        }
        Self { shape, values }
    }

    /// Reads `.npy` arrays, PNG and JPEG files, and folders, whose pictures are taken in order of name.
    /// Arrays are already normalised. Pictures need a `normalisation`.
    pub fn read(
        paths: &[PathBuf],
        shape: Shape,
        normalisation: Option<&Normalisation>,
    ) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            if path.is_dir() {
                files.extend(pictures_in(path)?);
            } else {
                files.push(path.clone());
            }
        }
        if files.is_empty() {
            return Err(Error::Usage("no images were given".into()));
        }
        if let Some(normalisation) = normalisation {
            normalisation.check(shape.channels)?;
        }
        let mut values = Vec::new();
        for file in &files {
            if has_extension(file, &["npy"]) {
                values.extend(npy::read_images(file, shape)?.values);
            } else {
                let intensities = picture::read(file, shape)?;
                let normalisation = normalisation.ok_or_else(|| {
                    let cause = "is a picture, so it needs the --mean and --std that the model was \
                                 trained with (0 and 1 for pixel / 255)";
                    InputError::new(file, cause)
                })?;
                let normalise = |(i, x)| normalisation.apply(i % shape.channels, x);
                values.extend(intensities.into_iter().enumerate().map(normalise));
            }
            if values.len() > MAX_VALUES {
                let cause =
                    format!("takes the images past {MAX_VALUES} values; give fewer at once");
                return Err(InputError::new(file, cause).into());
            }
        }
        Ok(Self { shape, values })
    }

    /// How many images there are.
    pub fn len(&self) -> usize {
        self.values.len() / self.shape.values()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// One image.
    pub fn get(&self, i: usize) -> &[f32] {
        &self.values[i * self.shape.values()..][..self.shape.values()]
    }

    /// Each image in turn.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.values.chunks_exact(self.shape.values())
    }
}

/// Reads class numbers from a `.npy` vector of integers, or from text with white space between them.
pub fn read_labels(path: &Path) -> Result<Vec<usize>> {
    let mut labels = Vec::new();
    if has_extension(path, &["npy"]) {
        labels = npy::read_labels(path)?;
    } else {
        for (number, line) in numbered_lines(&read_text(path)?) {
            for word in line.split_whitespace() {
                labels.push(word.parse().map_err(|_| {
                    let cause = format!("{word:.40} is not a class number (0, 1, 2 and so on)");
                    InputError::at(path, number, cause)
                })?);
            }
        }
    }
    if labels.is_empty() {
        return Err(InputError::new(path, "has no labels").into());
    }
    Ok(labels)
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension()
        .is_some_and(|found| extensions.iter().any(|e| found.eq_ignore_ascii_case(e)))
}

fn pictures_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = fs::read_dir(folder)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(|error| InputError::unreadable(folder, &error))?;
    files.retain(|file| has_extension(file, &["png", "jpg", "jpeg"]));
    if files.is_empty() {
        return Err(InputError::new(folder, "has no .png, .jpg or .jpeg files").into());
    }
    files.sort();
    Ok(files)
}
