//! Named tensors in safetensors files.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use auricle_model::Checksum;
use safetensors::Dtype;
use safetensors::tensor::{Metadata, TensorView};
use tch::{Device, Kind, Tensor};

/// Tensors by name.
pub type Tensors = BTreeMap<String, Tensor>;

/// The one metadata key that we write. Several would be stored in an order that changes from run to run.
const NOTE_KEY: &str = "auricle";

/// A tensor's values as little-endian `f32`.
fn bytes_of(tensor: &Tensor) -> Vec<u8> {
    let tensor = tensor.detach().to_device(Device::Cpu).to_kind(Kind::Float).contiguous();
    let mut bytes = vec![0; 4 * tensor.numel()];
    tensor.copy_data_u8(&mut bytes, tensor.numel());
    bytes
}

/// The bytes of a file that holds `tensors` as `f32`, and `note` in its metadata.
pub fn encode(tensors: &Tensors, note: &str) -> Result<Vec<u8>> {
    let data: Vec<_> = tensors.values().map(bytes_of).collect();
    let views = tensors.iter().zip(&data).map(|((name, tensor), bytes)| {
        Ok((name, TensorView::new(Dtype::F32, tensor.size().iter().map(|&size| size as usize).collect(), bytes)?))
    });
    let metadata = HashMap::from([(NOTE_KEY.to_owned(), note.to_owned())]);
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, Some(metadata))?)
}

/// The bytes of a `model.safetensors`, which holds its own checksum.
pub fn encode_model(tensors: &Tensors) -> Result<Vec<u8>> {
    let mut bytes = encode(tensors, &format!(r#"{{"checksum":"{}","format_version":1}}"#, Checksum::BLANK))?;
    Checksum::TENSORS.fill(&mut bytes)?;
    Ok(bytes)
}

/// Reads the tensors whose names are `wanted`, as `f32` on the host, and refuses a file that its own checksum or its
/// directory's manifest shows to be damaged. Of another program's file, the other tensors are never read.
pub fn read(path: &Path, wanted: impl Fn(&str) -> bool) -> Result<Tensors> {
    let unreadable = || format!("cannot read {}", path.display());
    let file = File::open(path).with_context(unreadable)?;
    let (tensors, note) =
        decode(file, wanted).with_context(|| format!("{} is not a whole safetensors file", path.display()))?;
    auricle_model::check_against_manifest(path).with_context(unreadable)?;
    if note.is_some() {
        Checksum::TENSORS.verify_if_present(&std::fs::read(path).with_context(unreadable)?).with_context(unreadable)?;
    }
    Ok(tensors)
}

/// Like [`read`], from any source, unchecked, and with the note that [`encode`] stored.
pub fn decode(mut source: impl Read + Seek, wanted: impl Fn(&str) -> bool) -> Result<(Tensors, Option<String>)> {
    let size = source.seek(SeekFrom::End(0))?;
    source.rewind()?;
    let mut length = [0; 8];
    source.read_exact(&mut length).context("it is cut off")?;
    let header_bytes = u64::from_le_bytes(length);
    ensure!(header_bytes <= (size - 8).min(100 << 20), "it has no valid header");
    let mut header = vec![0; header_bytes as usize];
    source.read_exact(&mut header)?;
    let metadata: Metadata = serde_json::from_slice(&header).context("its header is damaged")?;
    let (start, promised) = (8 + header_bytes, metadata.data_len() as u64);
    ensure!(size - start == promised, "it has {} bytes of tensors where its header says {promised}", size - start);

    let mut tensors = Tensors::new();
    for (name, info) in metadata.tensors().into_iter().filter(|(name, _)| wanted(name)) {
        let kind = match info.dtype {
            Dtype::F16 => Kind::Half,
            Dtype::BF16 => Kind::BFloat16,
            Dtype::F32 => Kind::Float,
            Dtype::F64 => Kind::Double,
            Dtype::I64 => Kind::Int64,
            other => bail!("tensor {name} has the type {other:?}, which Auricle does not read"),
        };
        let mut bytes = vec![0; info.data_offsets.1 - info.data_offsets.0];
        source.seek(SeekFrom::Start(start + info.data_offsets.0 as u64))?;
        source.read_exact(&mut bytes)?;
        let shape: Vec<_> = info.shape.iter().map(|&size| size as i64).collect();
        tensors.insert(name, Tensor::f_from_data_size(&bytes, &shape, kind)?.to_kind(Kind::Float));
    }
    Ok((tensors, metadata.metadata().as_ref().and_then(|entries| entries.get(NOTE_KEY).cloned())))
}

/// Overwrites each of `targets` with its namesake in `values`, or changes nothing if one is missing or misshapen.
pub fn assign(targets: &Tensors, values: &Tensors) -> Result<()> {
    for (name, target) in targets {
        let value = values.get(name).with_context(|| format!("it has no tensor {name}"))?;
        ensure!(value.size() == target.size(), "{name} has the shape {:?}, not {:?}", value.size(), target.size());
    }
    let _no_grad = tch::no_grad_guard();
    targets.iter().for_each(|(name, target)| target.shallow_clone().copy_(&values[name]));
    Ok(())
}

/// Copies that later updates leave alone.
pub fn snapshot(tensors: &Tensors) -> Tensors {
    tensors.iter().map(|(name, tensor)| (name.clone(), tensor.detach().copy())).collect()
}

/// A fingerprint of the names, shapes and values.
pub fn fingerprint(tensors: &Tensors) -> String {
    let mut fingerprint = auricle_stage::fingerprint::Fingerprint::default();
    for (name, tensor) in tensors {
        fingerprint.add(name).add(format!("{:?}", tensor.size())).add(bytes_of(tensor));
    }
    fingerprint.finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_copied_alone_is_refused_with_any_page_zeroed() {
        let tensors = Tensors::from([("weight".into(), Tensor::ones([5000], (Kind::Float, Device::Cpu)))]);
        let whole = encode_model(&tensors).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &whole).unwrap();
        assert_eq!(read(file.path(), |_| true).unwrap(), tensors);
        for start in (0..200).chain((200..whole.len()).step_by(1000)) {
            let mut damaged = whole.clone();
            damaged[start..whole.len().min(start + 4096)].fill(0);
            std::fs::write(&file, damaged).unwrap();
            let message = format!("{:#}", read(file.path(), |_| true).unwrap_err());
            assert!(message.contains(file.path().to_str().unwrap()), "{message}");
        }
    }
}
