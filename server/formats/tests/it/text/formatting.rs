//! The formatter.

use tensorlint_formats::{FormatError, TokenKind, format, print};

use super::{EVERYTHING, open, source};

fn formatted(text: &str) -> String {
    let mut document = open(text);
    document.apply(&format(&document).unwrap());
    document.text().to_string()
}

fn tokens(text: &str) -> Vec<(TokenKind, &str)> {
    let tokens = source(&open(text)).tokens(0..text.len());
    tokens.into_iter().map(|token| (token.kind, text[token.range].trim_end())).collect()
}

#[test]
fn text_is_laid_out_in_the_standard_way() {
    let messy = "\n\n# top\n<ir_version:10,opset_import:[\"\":21]>g(float [N, 3]x)=>(seq (float) y)<float w={1}>{\n\n\
        a=com . x . Op<i:int=1,l=[1,2]>(x,,w)   # why\n\n\n# next\ny=If(a)<t=t()=>(r){r=Neg(a)}>\n # last\n}f<k>(p)=>(q){}";
    let tidy = "\
# top
<ir_version: 10, opset_import: [\"\" : 21]>
g (float[N,3] x) => (seq(float) y)
<float w = {1}>
{
  a = com.x.Op <i: int = 1, l = [1, 2]> (x,, w)   # why

  # next
  y = If (a) <
    t = t () => (r) {
      r = Neg (a)
    }
  >
  # last
}

f <k> (p) => (q) {}
";
    assert_eq!(formatted(messy), tidy);
    assert_eq!(formatted(&messy.replace('\n', "\r\n")), tidy.replace('\n', "\r\n"));
}

#[test]
fn what_the_printer_writes_is_already_formatted() {
    let printed = print::model(source(&open(EVERYTHING)).model());
    assert_eq!(formatted(&printed), printed);
}

#[test]
fn any_layout_keeps_its_tokens_and_comments_and_settles_at_once() {
    let original = tokens(EVERYTHING);
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = String::new();
        for (kind, token) in &original {
            let gaps = ["\n", "\n\n\n", "\t", " # c\n", "\n# c\n\n  // d  \r\n"];
            text.extend([*token, if *kind == TokenKind::Comment { "\n" } else { " " }]);
            text.push_str(if random.u64(..=seed / 2) == 0 { gaps[random.usize(..gaps.len())] } else { "" });
        }
        let once = formatted(&text);
        assert_eq!(tokens(&once), tokens(&text), "seed {seed}");
        assert_eq!(formatted(&once), once, "seed {seed}");
    }
}

#[test]
fn text_with_a_syntax_error_is_refused() {
    assert!(matches!(format(&open("g () => () { y = Relu(x }")), Err(FormatError::Syntax(_))));
}

#[test]
fn an_operator_with_an_empty_domain_settles() {
    assert_eq!(tensorlint_formats::format(&super::open("g (x) => (y) {\n  y = .Relu (x)\n}\n")), Ok(Vec::new()));
}
