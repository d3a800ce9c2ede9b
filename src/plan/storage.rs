//! A plan's file.

use std::path::Path;
use std::sync::Arc;

use super::{Plan, Planned, Step};
use crate::Result;
use crate::program::Program;
use crate::run::{Context, Parameters, Rehearsal, rehearse};
use crate::torus;
use crate::torus::envelope::{Fingerprint, Kind, Reader, Stored, Writer};
use crate::torus::rlwe::KeyId;

impl Plan {
    /// Writes the plan, with its public vectors and matrices, for the other roles to load.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let Context {
            program,
            parameters,
            ..
        } = self.context();
        let contents = Contents {
            fingerprint: self.fingerprint(),
            document: (
                Arc::clone(program),
                self.0.steps.clone(),
                self.0.errors.clone(),
            ),
            blanked: (!self.0.is_whole).then(|| (self.fingerprint(), self.rehearsal().clone())),
            parameters: parameters.clone(),
        };
        Ok(contents.save(path)?)
    }

    /// Reads a plan. It needs neither the circuit nor its closures.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let Contents {
            document: (program, steps, errors),
            blanked,
            parameters,
            ..
        } = Contents::load(path, &())?;
        let context = Context::new(program, parameters);
        let Some((fingerprint, rehearsal)) = blanked else {
            let rehearsal = rehearse(&context).map_err(|(_, error)| error)?;
            return Ok(Self::new(context, rehearsal, steps, errors));
        };
        Ok(Self(Arc::new(Planned {
            context,
            rehearsal,
            steps,
            errors,
            fingerprint: fingerprint.into(),
            is_whole: false,
        })))
    }

    pub(crate) fn fingerprint(&self) -> Fingerprint {
        let Context {
            program,
            parameters,
            ..
        } = self.context();
        *self.0.fingerprint.get_or_init(|| {
            let ckks = parameters
                .ckks
                .as_ref()
                .map(crate::ckks::Parameters::fingerprint);
            let bfv = parameters
                .bfv
                .as_ref()
                .map(crate::bfv::Parameters::fingerprint);
            Fingerprint::of(&(program, ckks, bfv))
        })
    }
}

/// Nothing is run on these until the file's checksum has passed.
struct Contents {
    fingerprint: Fingerprint,
    document: (Arc<Program>, Vec<Step>, Vec<(usize, f64)>),
    /// What a client's part cannot work out for itself.
    blanked: Option<(Fingerprint, Rehearsal)>,
    parameters: Parameters,
}

impl Stored for Contents {
    const KIND: Kind = Kind::Plan;
    type Context = ();

    fn owner(&self) -> (Fingerprint, KeyId) {
        (self.fingerprint, KeyId::default())
    }

    fn expected((): &()) -> Option<Fingerprint> {
        None
    }

    fn write_content(&self, writer: &mut Writer) -> torus::Result<()> {
        let parameters = &self.parameters;
        writer.document(&(&self.document, &self.blanked))?;
        writer.optional(parameters.hub.as_ref())?;
        if parameters.hub.is_none() {
            writer.optional(parameters.ckks.as_ref())?;
            writer.optional(parameters.bfv.as_ref())?;
        }
        Ok(())
    }

    fn read_content(reader: &mut Reader, (): &()) -> torus::Result<Self> {
        let (document, blanked) = reader.document()?;
        let parameters = match reader.optional(Some(&()))? {
            Some(hub) => Parameters::of_hub(hub),
            None => Parameters {
                ckks: reader.optional(Some(&()))?,
                bfv: reader.optional(Some(&()))?,
                hub: None,
            },
        };
        Ok(Self {
            fingerprint: Fingerprint::default(),
            document,
            blanked,
            parameters,
        })
    }
}
