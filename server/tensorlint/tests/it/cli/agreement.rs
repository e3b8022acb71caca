//! Commands that are about the same thing say the same.

use super::Folder;

const PROGRAM: &str = "ExportedProgram:\n    def forward(self, x: \"f32[2, 3]\"):\n        \
    y: \"f32[2, 3]\" = torch.ops.aten.relu.default(x)\n        return (y,)\n";

#[test]
fn run_and_infer_spell_a_type_as_the_file_does() {
    let folder = Folder::with(&[("m.onnxtxt", super::CLEAN)]);
    std::fs::write(folder.path("m.txt"), PROGRAM).unwrap();
    for command in ["infer m.txt", "run m.txt"] {
        let ran = folder.run(command);
        assert!(ran.out.contains("f32[2,3]") && !ran.out.contains("float"), "{}", ran.out);
    }
}

#[test]
fn what_check_reads_convert_writes() {
    let folder = Folder::with(&[("m.onnxtxt", "g (float[2] x) => (float[2] y) { y = .Relu (x) }")]);
    for command in ["check m.onnxtxt", "convert m.onnxtxt m.onnx", "check m.onnx"] {
        assert_eq!(folder.run(command).status, 0, "{command}");
    }
}

#[test]
fn a_file_that_does_not_decode_is_checked_but_never_rewritten() {
    let folder = Folder::with(&[("m.onnxtxt", super::UNSORTED)]);
    let bytes = [&std::fs::read(folder.path("m.onnxtxt")).unwrap()[..], b"#   caf\xE9\n\n\n"].concat();
    std::fs::write(folder.path("m.onnxtxt"), &bytes).unwrap();
    assert_eq!(folder.run("check m.onnxtxt --format json").listed(), ["m.onnxtxt:3 error unsorted-nodes"]);
    for command in
        ["check m.onnxtxt --fix", "fmt m.onnxtxt", "convert m.onnxtxt m.onnx", "infer m.onnxtxt -o n.onnxtxt"]
    {
        folder.run(command).is_refused_with("not valid UTF-8");
        assert_eq!(std::fs::read(folder.path("m.onnxtxt")).unwrap(), bytes);
    }
}
