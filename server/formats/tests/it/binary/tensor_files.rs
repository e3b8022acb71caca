//! The `.pb` files of `run`.

use std::fs;

use tensorlint_formats::parse_type;
use tensorlint_formats::tensor_files::{read_pb, stage_pb};

#[test]
fn a_map_is_read_and_written_as_onnx_lays_it_out() {
    let folder = tempfile::tempdir().unwrap();
    let (path, declared) = (folder.path().join("input_0.pb"), parse_type("map(int64, float)").unwrap());
    // MapProto { name: "m", key_type: INT64, keys: 5, values { name: "", elem_type: TENSOR, tensor_values { 1.0f } } }
    let bytes = b"\x0a\x01m\x10\x07\x18\x05\x2a\x0e\x0a\x00\x10\x01\x1a\x08\x10\x01\x4a\x04\x00\x00\x80\x3f";
    fs::write(&path, bytes).unwrap();
    let (name, map) = read_pb(&path, &declared).unwrap();
    let parts: Vec<_> = map.items().unwrap().iter().map(|part| part.constant().unwrap().to_f64().to_vec()).collect();
    assert_eq!((&map.ty, parts), (&declared, vec![vec![5.0], vec![1.0]]));
    stage_pb(&path, &name, &map, &[]).unwrap().commit().unwrap();
    assert_eq!(fs::read(&path).unwrap(), bytes);
}
