//! After any edits the result equals a fresh analysis, and an edit costs only what it changes.

use std::fmt::Write;
use std::sync::atomic::Ordering;

use tensorlint_analysis::{Analysis, Control, Options};
use tensorlint_formats::{Context, Document};

/// Has a little of everything that the engine keeps state for.
const MODEL: &str = r#"<ir_version: 10, opset_import: ["" : 21, "local" : 1]>
main (float[N,4,H] x, float[?,?] w, bool flag, int64 trips) => (float[?,?,?] y, int64[?,?] found)
<
  int64[1] one = {1},
  int64[3] target = {0, 2, -1},
  int64 two = {2},
  float[N,4,H] a
>
{
  a = Relu (x)
  b = Transpose <perm = [0, 2, 1]> (a)
  c = MatMul (b, w)
  dims = Shape (b)
  half = Div (dims, two)
  real = Cast <to = 1> (half)
  d = Reshape (a, target)
  e = Concat <axis = 1> (d, d)
  f = local.Twice <axis = 1> (e)
  g = If (flag) <
    then_branch = yes () => (float[?,?,?] p) {
      p = Add (f, f)
    },
    else_branch = no () => (float[?,?,?] q) {
      r = Neg (f)
      q = local.Twice <axis = 0> (r)
    }
  >
  h = Loop (trips, flag, g) <
    body = step (int64 i, bool go, float[?,?,?] carried) => (bool again, float[?,?,?] next) {
      again = Identity (go)
      next = Mul (carried, f)
    }
  >
  found = NonZero (h)
  k = Unsqueeze (c, one)
  y = Softmax <axis = 2> (h)
}
<domain: "local", opset_import: ["" : 21]>
Twice <axis> (t) => (u) {
  s = Abs (t)
  u = Concat <axis: int = @axis> (s, t)
}
"#;

fn open(text: &str) -> Analysis {
    Analysis::new(Document::open(text, &Context::default()), &Options::default())
}

fn edit(analysis: &mut Analysis, range: std::ops::Range<usize>, text: &str, control: &mut Control) -> bool {
    let mut document = analysis.document().clone();
    document.edit(range, text);
    analysis.update(document, &Options::default(), control).is_ok()
}

/// All that a user could see of an analysis.
fn everything(analysis: &Analysis) -> String {
    let mut said = String::new();
    for diagnostic in analysis.diagnostics() {
        writeln!(said, "{} {:?} {} {:?}", diagnostic.code, diagnostic.range, diagnostic.message, diagnostic.related)
            .unwrap();
    }
    for (_, inference) in analysis.models() {
        for scope in inference.scopes() {
            let declared = scope.graph().inputs.iter().filter_map(|decl| scope.value(decl.name));
            for value in declared.chain(scope.nodes().flat_map(|node| node.outputs())) {
                writeln!(
                    said,
                    "{} {} {:?} {}",
                    value.name(),
                    value.fact().ty,
                    value.fact().excerpt(16),
                    value.use_count()
                )
                .unwrap();
            }
        }
        writeln!(said, "{:?}", inference.solved().requirements.describe()).unwrap();
    }
    said
}

fn random_edit(text: &str, random: &mut fastrand::Rng) -> (std::ops::Range<usize>, String) {
    let pieces = |is_part: fn(char) -> bool| {
        let parts = text.split(move |character| !is_part(character)).filter(|part| !part.is_empty());
        parts.map(|part| (part.as_ptr() as usize - text.as_ptr() as usize, part)).collect::<Vec<_>>()
    };
    let (lines, words) = (pieces(|c| c != '\n'), pieces(|c| c.is_alphanumeric() || c == '_'));
    let (Some(&(line_start, line)), Some(&(word_start, word))) = (random.choice(&lines), random.choice(&words)) else {
        return (0..0, MODEL.into());
    };
    let at = random.usize(..=text.len());
    match random.u8(..10) {
        0 => (line_start..line_start + line.len(), String::new()),
        1 | 2 => (line_start..line_start, format!("{}\n", random.choice(MODEL.lines().collect::<Vec<_>>()).unwrap())),
        3 => (at..(at + random.usize(..4)).min(text.len()), String::new()),
        4 => (at..at, random.choice(["(", ")", "{", "}", "<", ">", "\"", ",", "#", "\n", "=", "?"]).unwrap().into()),
        _ => {
            let class = |word: &str| {
                (word.starts_with(|c: char| c.is_ascii_digit()), word.starts_with(char::is_uppercase), word.len() > 2)
            };
            let alike: Vec<_> = words.iter().filter(|(_, other)| class(other) == class(word)).collect();
            (word_start..word_start + word.len(), random.choice(alike).unwrap().1.into())
        }
    }
}

#[test]
fn random_edits_give_the_same_result_as_a_fresh_analysis() {
    let seeds = std::env::var("TENSORLINT_SEEDS").map_or(60, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut text, mut analysis) = (MODEL.to_owned(), open(MODEL));
        let mut undo = Vec::new();
        for step in 0..25 {
            let (range, new) = match undo.pop_if(|_| random.bool()) {
                Some(back) => back,
                None => {
                    let (range, new) = random_edit(&text, &mut random);
                    undo.push((range.start..range.start + new.len(), text[range.clone()].to_owned()));
                    (range, new)
                }
            };
            text.replace_range(range.clone(), &new);
            let mut control = Control::default();
            control.cancel.store(random.u8(..5) == 0, Ordering::Relaxed);
            if edit(&mut analysis, range, &new, &mut control) {
                let (got, fresh) = (everything(&analysis), everything(&open(&text)));
                let differing = got.lines().zip(fresh.lines()).find(|(a, b)| a != b);
                assert!(got == fresh, "seed {seed}, step {step}: {differing:#?} in\n{text}");
                assert!(!got.contains("internal-error"), "seed {seed}, step {step}: {got} in\n{text}");
            }
        }
    }
}

fn chain(length: usize) -> String {
    let nodes: String = (0..length).map(|n| format!("  v{} = Softmax <axis = 1> (v{n})\n", n + 1)).collect();
    format!(
        "<ir_version: 10, opset_import: [\"\" : 21]>\nchain (float[N,8] v0) => (float[N,8] v{length}) {{\n{nodes}}}\n"
    )
}

/// Replaces `old` with `new`, and gives how many units were reparsed, items re-inferred and errors reported.
fn cost(analysis: &mut Analysis, old: &str, new: &str) -> (usize, usize, usize) {
    let start = analysis.document().text().to_string().find(old).unwrap();
    assert!(edit(analysis, start..start + old.len(), new, &mut Control::default()));
    let errors =
        analysis.diagnostics().iter().filter(|found| found.severity == tensorlint_formats::Severity::Error).count();
    (analysis.document().effort().unwrap().units, analysis.models().next().unwrap().1.visits(), errors)
}

#[test]
fn a_one_line_edit_among_ten_thousand_nodes_touches_a_handful() {
    let mut analysis = open(&chain(10_000));
    let edits = [
        ("1> (v5000)", "0> (v5000)", 0),
        ("0> (v5000)", "7> (v5000)", 1),
        ("7> (v5000)", "1> (v5000)", 0),
        ("  v1 =", "  extra = Relu (v0)\n  v1 =", 0),
        ("<ir_version", "# a new first line\n<ir_version", 0),
    ];
    for (old, new, expected_errors) in edits {
        let (reparsed, reinferred, errors) = cost(&mut analysis, old, new);
        assert!(reparsed <= 8 && reinferred <= 8, "{new:?} reparsed {reparsed} and re-inferred {reinferred}");
        assert_eq!(errors, expected_errors, "{new:?}");
    }
    assert!(cost(&mut analysis, "float[N,8] v0", "float[M,8] v0").1 >= 10_000);
}

#[test]
fn inserting_at_one_place_again_and_again_keeps_the_order() {
    let mut analysis = open(&chain(50));
    for n in 0..200 {
        let operand = if n == 0 { "v25".into() } else { format!("w{}", n - 1) };
        assert_eq!(cost(&mut analysis, "  v26 =", &format!("  w{n} = Relu ({operand})\n  v26 =")).2, 0);
    }
    assert_eq!(everything(&analysis), everything(&open(&analysis.document().text().to_string())));
}

#[test]
fn a_snapshot_is_untouched_by_later_edits() {
    let mut analysis = open(MODEL);
    let (snapshot, before) = (analysis.clone(), everything(&analysis));
    cost(&mut analysis, "float[N,4,H] x", "int8[N,5] x");
    assert_ne!(everything(&analysis), before);
    assert_eq!(everything(&snapshot), before);
}

#[test]
fn a_half_typed_node_in_a_very_large_graph_holds_its_facts_until_an_exact_update() {
    let text = chain(10_000);
    let whole = open(&text);
    let at = text.find("(v5000)").unwrap();
    for (range, typed) in [(at + 6..at + 7, ""), (at + 1..at + 1, "\""), (at + 1..at + 2, "w"), (at - 14..at - 12, "")]
    {
        let (mut analysis, mut holding) = (whole.clone(), Control { holds_facts: true, ..Control::default() });
        let visits = |analysis: &Analysis| analysis.models().next().unwrap().1.visits();
        edit(&mut analysis, range.clone(), typed, &mut holding);
        assert!(analysis.is_provisional() && visits(&analysis) <= 8, "{typed:?}: {}", visits(&analysis));

        let mut exact = analysis.clone();
        edit(&mut exact, 0..0, "", &mut Control::default());
        assert!(everything(&exact) == everything(&open(&exact.document().text().to_string())), "{typed:?}");

        edit(&mut analysis, range.start..range.start + typed.len(), &text[range], &mut holding);
        assert!(!analysis.is_provisional() && visits(&analysis) <= 8, "{typed:?}: {}", visits(&analysis));
        assert!(everything(&analysis) == everything(&whole), "{typed:?}");
    }
}

#[test]
fn nodes_that_differ_only_in_their_names_keep_their_own_sizes_and_faults() {
    let analysis = open(
        r#"<ir_version: 10, opset_import: ["" : 21]>
        g (float[3] a, float[3] b, float[4] c) => (int64[?,?] p, int64[?,?] q, float[?] r, float[?] s) {
          p = NonZero (a)
          q = NonZero (b)
          r = Add (a, c)
          s = Add (b, c)
        }"#,
    );
    let main = analysis.models().next().unwrap().1.main();
    assert_ne!(main.value("p".into()).unwrap().fact(), main.value("q".into()).unwrap().fact());
    let said = everything(&analysis);
    assert!(said.contains("of `a` is 3") && said.contains("of `b` is 3"), "{said}");
}
