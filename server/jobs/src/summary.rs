//! A model on one screen: what it takes and gives, what it is made of, and what it costs.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use serde_json::Value as Json;
use tensorlint_analysis::cost::{self, Parameters};
use tensorlint_analysis::{Analysis, Inference, ItemView, Tracer};
use tensorlint_dims::Dim;
use tensorlint_graph::{Decl, Dialect, Value, amounts};

use crate::infer::{describe, describe_dim};

/// The most entries in a list for people.
const MOST_LISTED: usize = 8;
const MOST_OPS: usize = 12;
const MOST_MODULES: usize = 5;
/// Modules are ranked with every dynamic dim at this size.
const TYPICAL_SIZE: i64 = 128;

/// Its JSON form is public. An amount is a number, an expression over the input dims, or `null`.
#[derive(Serialize)]
pub struct Summary {
    pub name: &'static str,
    pub ir_version: Option<i64>,
    pub opsets: BTreeMap<&'static str, i64>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    pub requirements: Vec<String>,
    pub nodes: usize,
    pub ops: BTreeMap<String, usize>,
    pub parameters: BTreeMap<&'static str, u128>,
    pub parameter_bytes: u128,
    pub multiply_adds: Amount,
    /// How many nodes the multiply-adds leave out, because their shapes or their trips are not known.
    pub uncounted_nodes: usize,
    pub peak_activation_bytes: Amount,
    /// How many values the peak leaves out, because their sizes are not known.
    pub uncounted_values: usize,
    pub modules: Vec<Module>,
    #[serde(skip)]
    requirements_in_words: Vec<String>,
}

/// An input or an output.
#[derive(Serialize)]
pub struct Port {
    pub name: &'static str,
    #[serde(flatten)]
    ty: Json,
    #[serde(skip)]
    spelled: String,
}

#[derive(Serialize)]
pub struct Module {
    pub name: String,
    pub multiply_adds: Amount,
    pub parameters: u128,
}

pub struct Amount(pub Dim);

impl Serialize for Amount {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        describe_dim(&self.0).serialize(serializer)
    }
}

impl Summary {
    /// Of the first model. `None` if there is none.
    pub fn of(analysis: &Analysis) -> Option<Summary> {
        let (source, inference) = analysis.models().next()?;
        let (model, main) = (source.model(), inference.main());
        let mut ops = BTreeMap::new();
        model.walk(&mut |graph| {
            for node in graph.nodes.iter().filter(|node| !node.is_inline()) {
                let is_plain = node.canonical_domain().is_empty() || node.dialect() != Dialect::Onnx;
                let name = if is_plain { node.op.to_string() } else { format!("{}.{}", node.domain, node.op) };
                *ops.entry(name).or_default() += 1;
            }
        });
        let port = |decl: &Decl| {
            let ty = inference.solved().shown(main.value(decl.name).map_or(&decl.ty, |value| &value.fact().ty));
            Port { name: decl.name.as_str(), ty: describe(&ty), spelled: model.dialect.type_name(&ty) }
        };
        let (parameters, total, peak) =
            (Parameters::of(&model.graph), cost::total(&main), cost::peak_memory(inference));
        let origins = analysis.document().origins();
        let domain_name = |domain: &'static str| if domain.is_empty() { "ai.onnx" } else { domain };
        let requirements = inference.solved().described();
        Some(Summary {
            name: model.graph.name.as_str(),
            ir_version: model.header.ir_version,
            opsets: model
                .header
                .opsets
                .iter()
                .map(|opset| (domain_name(opset.domain.as_str()), opset.version))
                .collect(),
            inputs: crate::inputs::required_inputs(&model.graph).into_iter().map(port).collect(),
            outputs: model.graph.outputs.iter().map(|decl| port(decl)).collect(),
            requirements: requirements.iter().map(|it| it.text.clone()).collect(),
            requirements_in_words: requirements.iter().map(|it| it.words.clone()).collect(),
            nodes: ops.values().sum(),
            ops,
            parameters: parameters.by_dtype.iter().map(|(dtype, count)| (dtype.name(), *count)).collect(),
            parameter_bytes: parameters.bytes(),
            multiply_adds: Amount(total.counted),
            uncounted_nodes: total.uncounted,
            peak_activation_bytes: Amount(peak.counted),
            uncounted_values: peak.uncounted,
            modules: heaviest_modules(&Tracer { origins: &origins, source, inference }, inference),
        })
    }

    /// For people: each line is a heading, which may be empty, and its text.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        let mut list = |heading: &'static str, mut entries: Vec<String>| {
            if entries.len() > MOST_LISTED {
                let more = entries.split_off(MOST_LISTED - 1).len();
                entries.push(format!("and {more} more"));
            }
            let headings = [heading].into_iter().chain(std::iter::repeat(""));
            lines.extend(headings.zip(entries));
        };
        let width =
            self.inputs.iter().chain(&self.outputs).map(|port| port.name.chars().count()).max().unwrap_or(0).min(40);
        let ports = |ports: &[Port]| ports.iter().map(|it| format!("{:width$}  {}", it.name, it.spelled)).collect();
        list("Inputs", ports(&self.inputs));
        list("Outputs", ports(&self.outputs));
        list("Requirements", self.requirements_in_words.clone());
        list("Opsets", Vec::from_iter(self.opsets_in_words()));
        list("Nodes", vec![self.ops_in_words()]);
        list("Parameters", vec![self.parameters_in_words()]);
        let leaving_out = |count: usize, noun: &str| match count {
            0 => String::new(),
            _ => format!(", leaving out {} of unknown size", amounts::counted(count as u128, noun)),
        };
        list(
            "Multiply-adds",
            vec![amounts::amount(&self.multiply_adds.0) + &leaving_out(self.uncounted_nodes, "node")],
        );
        let peak = &self.peak_activation_bytes.0;
        let bytes =
            peak.as_i64().and_then(|it| it.try_into().ok()).map_or_else(|| format!("{peak} bytes"), amounts::bytes);
        list("Activations", vec![format!("{bytes} at the peak{}", leaving_out(self.uncounted_values, "value"))]);
        list("Heaviest", self.modules.iter().map(Module::in_words).collect());
        lines
    }

    fn opsets_in_words(&self) -> Option<String> {
        let opsets: Vec<_> =
            self.opsets.iter().take(MOST_LISTED).map(|(domain, version)| format!("{domain} {version}")).collect();
        let ir_version = self.ir_version.map_or(String::new(), |version| format!(" (IR version {version})"));
        (!opsets.is_empty()).then(|| opsets.join(", ") + &ir_version)
    }

    fn ops_in_words(&self) -> String {
        let mut ops: Vec<_> = self.ops.iter().collect();
        ops.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let mut listed: Vec<_> = ops.iter().take(MOST_OPS).map(|(op, count)| format!("{count} {op}")).collect();
        if ops.len() > MOST_OPS {
            listed.push(format!("and {}", amounts::counted((ops.len() - MOST_OPS) as u128, "more op")));
        }
        if listed.is_empty() {
            "0".into()
        } else {
            format!("{}: {}", amounts::grouped(self.nodes as u128), listed.join(", "))
        }
    }

    fn parameters_in_words(&self) -> String {
        let by_dtype = self.parameters.iter().map(|(dtype, count)| format!("{} {dtype}", amounts::grouped(*count)));
        let listed = by_dtype.collect::<Vec<_>>().join(", ");
        if listed.is_empty() { "0".into() } else { format!("{listed} ({})", amounts::bytes(self.parameter_bytes)) }
    }
}

impl Module {
    fn in_words(&self) -> String {
        let parameters = amounts::counted(self.parameters, "parameter");
        format!("{}: {} multiply-adds, {parameters}", self.name, amounts::amount(&self.multiply_adds.0))
    }

    fn weight(&self) -> (i64, u128) {
        (self.multiply_adds.0.evaluate(&|_| Some(TYPICAL_SIZE)).unwrap_or(0), self.parameters)
    }
}

/// The modules are taken at the shallowest depth at which none does more than half of the work.
fn heaviest_modules(tracer: &Tracer<'_>, inference: &Inference) -> Vec<Module> {
    let (mut nodes, mut counted) = (Vec::new(), HashSet::new());
    for item in inference.main().nodes() {
        let weights =
            item.reads().into_iter().filter(|value| matches!(value.fact().value, Value::Stored(_) | Value::Const(_)));
        let learned =
            weights.filter(|it| it.definer().as_ref().is_some_and(is_a_parameter) && counted.insert(it.name()));
        let parameters: u128 = learned.filter_map(|value| value.fact().count()).map(|count| count as u128).sum();
        let work = cost::multiply_adds(&item).filter(Dim::is_printable).unwrap_or(Dim::ZERO);
        if parameters > 0 || work != Dim::ZERO {
            let path: Vec<String> =
                tracer.modules(&item).unwrap_or_default().into_iter().map(|(name, _)| name).collect();
            nodes.push((path, work, parameters));
        }
    }
    let mut modules = Vec::new();
    for depth in 1..=nodes.iter().map(|(path, ..)| path.len()).max().unwrap_or(0) {
        let mut by_name: HashMap<String, Module> = HashMap::new();
        for (path, work, parameters) in nodes.iter().filter(|(path, ..)| !path.is_empty()) {
            let name = path[..depth.min(path.len())].join(".");
            let module =
                by_name.entry(name.clone()).or_insert(Module { name, multiply_adds: Amount(Dim::ZERO), parameters: 0 });
            module.multiply_adds.0 = &module.multiply_adds.0 + work;
            module.parameters += parameters;
        }
        modules = by_name.into_values().collect();
        modules.sort_by_cached_key(|module| (std::cmp::Reverse(module.weight()), module.name.clone()));
        let whole: i128 = modules.iter().map(|module| i128::from(module.weight().0)).sum();
        if modules.len() > 2 && 2 * i128::from(modules[0].weight().0) <= whole {
            break;
        }
    }
    modules.truncate(MOST_MODULES);
    modules
}

fn is_a_parameter(definer: &ItemView<'_>) -> bool {
    definer.node().is_none_or(|node| cost::weight_of(node).is_some())
}
