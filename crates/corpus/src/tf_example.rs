//! `tf.train.Example`: named lists of bytes, floats or integers.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use prost::Message;
use prost::bytes::Bytes;

/// One example. Its features are kept sorted by name, so equal examples encode to equal bytes.
#[derive(Clone, PartialEq, Message)]
pub struct TfExample {
    #[prost(message, required, tag = "1")]
    features: FeatureMap,
}

#[derive(Clone, PartialEq, Message)]
struct FeatureMap {
    #[prost(btree_map = "string, message", tag = "1")]
    feature: BTreeMap<String, Feature>,
}

/// In the schema these are a `oneof`, which has the same encoding.
#[derive(Clone, PartialEq, Message)]
struct Feature {
    #[prost(message, optional, tag = "1")]
    bytes: Option<BytesList>,
    #[prost(message, optional, tag = "2")]
    floats: Option<FloatList>,
    #[prost(message, optional, tag = "3")]
    integers: Option<Int64List>,
}

#[derive(Clone, PartialEq, Message)]
struct BytesList {
    #[prost(bytes = "bytes", repeated, tag = "1")]
    value: Vec<Bytes>,
}

#[derive(Clone, PartialEq, Message)]
struct FloatList {
    #[prost(float, repeated, tag = "1")]
    value: Vec<f32>,
}

#[derive(Clone, PartialEq, Message)]
struct Int64List {
    #[prost(int64, repeated, tag = "1")]
    value: Vec<i64>,
}

impl TfExample {
    /// Decodes a record's data. Byte strings are not copied.
    pub fn from_record(data: Vec<u8>) -> Result<Self> {
        Self::decode(Bytes::from(data)).context("it is not a tf.train.Example")
    }

    /// The data of a record.
    pub fn to_record(&self) -> Vec<u8> {
        self.encode_to_vec()
    }

    /// Sets a `bytes_list` of one value.
    pub fn set_bytes(&mut self, name: &str, value: impl Into<Vec<u8>>) {
        let bytes = Some(BytesList { value: vec![value.into().into()] });
        self.features.feature.insert(name.into(), Feature { bytes, ..Feature::default() });
    }

    /// Sets a `float_list`.
    pub fn set_floats(&mut self, name: &str, value: Vec<f32>) {
        self.features.feature.insert(name.into(), Feature { floats: Some(FloatList { value }), ..Feature::default() });
    }

    /// Sets an `int64_list`.
    pub fn set_integers(&mut self, name: &str, value: Vec<i64>) {
        self.features
            .feature
            .insert(name.into(), Feature { integers: Some(Int64List { value }), ..Feature::default() });
    }

    /// The first value of a `bytes_list`.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        Some(self.features.feature.get(name)?.bytes.as_ref()?.value.first()?)
    }

    /// A `float_list`.
    pub fn floats(&self, name: &str) -> Option<&[f32]> {
        Some(&self.features.feature.get(name)?.floats.as_ref()?.value)
    }

    /// An `int64_list`.
    pub fn integers(&self, name: &str) -> Option<&[i64]> {
        Some(&self.features.feature.get(name)?.integers.as_ref()?.value)
    }
}
