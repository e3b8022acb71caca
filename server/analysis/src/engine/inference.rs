//! What is known of a whole model.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;
use tensorlint_dims::{Condition, Described, Dim, Requirements, Symbol, SymbolKind, Verdict};
use tensorlint_graph::{Decl, Dialect, Fact, ItemId, Model, Name, Type};
use tensorlint_ops::Functions;

use super::context::{Common, Context, Control, Options, Pass, Watchers};
use super::scope::{Scope, Surroundings};
use super::view::{ItemView, ScopeView};
use tensorlint_execute::Cancelled;

const MOST_VISITS_WITH_HELD_FACTS: usize = 256;

/// What the main graph asks of its input sizes.
#[derive(Default)]
pub struct Solved {
    /// Has been fed [`Inference::conditions`], in that order.
    pub requirements: Requirements,
    /// The index of each condition that pins a dim or conflicts, with that verdict.
    pub verdicts: Vec<(usize, Verdict)>,
    /// What [`Solved::shown`] has made of each dim so far.
    tidied: Mutex<FxHashMap<Dim, Dim>>,
    described: OnceLock<Vec<Described>>,
}

impl Solved {
    /// The requirements, for people and programs to read.
    pub fn described(&self) -> &[Described] {
        self.described.get_or_init(|| self.requirements.describe())
    }

    /// A type as the user should see it: without the cases that the requirements rule out.
    pub fn shown<'a>(&self, ty: &'a Type) -> Cow<'a, Type> {
        if !ty.innermost().and_then(|tensor| tensor.shape.as_ref()).is_some_and(|dims| dims.iter().any(Dim::has_cases))
        {
            return Cow::Borrowed(ty);
        }
        let (mut ty, mut tidied) = (ty.clone(), self.tidied.lock().unwrap_or_else(PoisonError::into_inner));
        for dim in ty.innermost_mut().and_then(|tensor| tensor.shape.as_mut()).into_iter().flatten() {
            *dim = tidied.entry(dim.clone()).or_insert_with(|| self.requirements.tidy(dim)).clone();
        }
        Cow::Owned(ty)
    }
}

/// One pass over the main graph.
#[derive(Clone, Default)]
struct Layer {
    scope: Scope,
    solved: Arc<Solved>,
    solved_from: Arc<[(Condition, ItemId)]>,
}

impl Layer {
    fn update(
        &mut self,
        model: &Model,
        context: &Context,
        arguments: Arc<FxHashMap<Name, Fact>>,
        pass: &mut Pass<'_>,
    ) -> Result<(), Cancelled> {
        self.scope.update(
            &model.graph,
            Surroundings { context: context.clone(), arguments, outer: &|_| None },
            pass,
        )?;
        let (now, before) = (&self.scope.conditions, &self.solved_from);
        if !Arc::ptr_eq(now, before) && !now.iter().map(|entry| &entry.0).eq(before.iter().map(|entry| &entry.0)) {
            let mut requirements = Requirements::default();
            let verdicts = now.iter().map(|(condition, _)| requirements.add(condition)).enumerate();
            let verdicts = verdicts.filter(|(_, verdict)| *verdict != Verdict::Accepted).collect();
            self.solved = Arc::new(Solved { requirements, verdicts, ..Solved::default() });
        }
        self.solved_from = now.clone();
        Ok(())
    }
}

/// The facts of every value in a model. Cloning is cheap, and gives an independent fork.
#[derive(Clone, Default)]
pub struct Inference {
    model: Model,
    options: Options,
    common: Arc<Common>,
    watchers: Watchers,
    functions: Arc<Functions>,
    /// The main graph with its inputs as declared.
    plain: Layer,
    /// The main graph with what `plain` deduces of its inputs, if there is any. Deducing from this layer in turn would
    /// let a conclusion support itself after the edit that withdraws its cause.
    refined: Option<Layer>,
    /// Each function's body, apart from any call.
    uncalled: Vec<Arc<Scope>>,
    visits: usize,
}

impl Inference {
    /// An inference that has yet to be given its first [`Inference::update`].
    pub(crate) fn watched_by(watchers: Watchers) -> Inference {
        Inference { watchers, ..Inference::default() }
    }

    /// The facts of an edited version of the model, at the cost of what the edit changes.
    pub(crate) fn of_edited(&self, model: &Model) -> Inference {
        let mut fork = self.clone();
        // Nothing else holds the flag that cancels.
        let _ = fork.update(model, &self.options, &Control::default());
        fork
    }

    /// The facts of the same model under other options.
    pub(crate) fn under(&self, options: &Options) -> Inference {
        let mut fork = self.clone();
        // Nothing else holds the flag that cancels.
        let _ = fork.update(&self.model, options, &Control::default());
        fork
    }

    /// Brings the facts up to date with a new version of the model or new options, evaluating only what they change.
    pub fn update(&mut self, model: &Model, options: &Options, control: &Control) -> Result<(), Cancelled> {
        let same_functions = self.functions.list.is(&model.functions);
        if let Some(changed) = self.functions.list.diff(&model.functions) {
            // An edited function starts from what it was, and those after it keep their own scopes.
            let edited = changed.old.start + changed.old.len().min(changed.new.len());
            self.uncalled.splice(edited..changed.old.end, (edited..changed.new.end).map(|_| Arc::default()));
        }
        if !same_functions {
            self.functions = Arc::new(Functions::new(&model.functions));
        }
        let same_inputs = self.model.graph.inputs.is(&model.graph.inputs);
        if !same_functions
            || !same_inputs
            || (model.dialect, model.kind) != (self.model.dialect, self.model.kind)
            || self.options != *options
            || (options.ignore_defaults && model.header.ir_version != self.model.header.ir_version)
        {
            // Every scope compares its own with this one, which is quick only if they are one and the same.
            let now = common(model, options);
            if *self.common != now {
                self.common = Arc::new(now);
            }
        }
        (self.model, self.options) = (model.clone(), options.clone());
        let mut pass = Pass::new(control, self.watchers, self.functions.clone());
        let context =
            Context { common: self.common.clone(), header: model.header.clone(), is_main: true, ..Context::default() };

        self.plain.update(model, &context, options.inputs.clone(), &mut pass)?;
        match self.plain.scope.deduced_inputs(&self.plain.solved.requirements) {
            Some(inputs) => self.refined.get_or_insert_with(|| self.plain.clone()).update(
                model,
                &context,
                Arc::new(inputs),
                &mut pass,
            )?,
            None => self.refined = None,
        }
        for (scope, function) in self.uncalled.iter_mut().zip(model.functions.iter()) {
            let has_its_context =
                Arc::ptr_eq(&scope.context.common, &self.common) && *scope.context.header == function.header;
            if has_its_context && scope.is_current(&function.body, &self.functions) {
                continue;
            }
            let context = Context {
                header: Arc::new(function.header.clone()),
                is_main: false,
                key: function.body.name.key(),
                ..context.clone()
            };
            pass.calls = vec![function.body.id];
            Arc::make_mut(scope).update(
                &function.body,
                Surroundings { context, arguments: Arc::default(), outer: &|_| None },
                &mut pass,
            )?;
        }
        self.visits = pass.visits;
        // Old facts among many new ones could disagree with them, and would no longer save much.
        if self.visits > MOST_VISITS_WITH_HELD_FACTS && self.is_provisional() {
            return self.update(model, options, &Control { holds_facts: false, ..control.clone() });
        }
        Ok(())
    }

    /// Whether some facts are those of an earlier version, as [`Control::holds_facts`] allows. An update without that
    /// makes them exact.
    pub fn is_provisional(&self) -> bool {
        let layers = [&self.plain].into_iter().chain(&self.refined).map(|layer| &layer.scope);
        layers.chain(self.uncalled.iter().map(Arc::as_ref)).any(|scope| !scope.held.is_empty())
    }

    fn layer(&self) -> &Layer {
        self.refined.as_ref().unwrap_or(&self.plain)
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn options(&self) -> &Options {
        &self.options
    }

    /// How many nodes and declarations the last update evaluated.
    pub fn visits(&self) -> usize {
        self.visits
    }

    /// The main graph.
    pub fn main(&self) -> ScopeView<'_> {
        ScopeView::root(&self.layer().scope, None)
    }

    /// The main graph before its inputs' `?` dims were deduced, where the conditions that deduce them are.
    pub fn unrefined(&self) -> ScopeView<'_> {
        ScopeView::root(&self.plain.scope, None)
    }

    /// The main graph, then each function's body apart from any call. All other scopes hang on items of these.
    pub fn roots(&self) -> impl Iterator<Item = ScopeView<'_>> {
        let functions = self.uncalled.iter().zip(self.model.functions.iter());
        [self.main()].into_iter().chain(functions.map(|(scope, function)| ScopeView::root(scope, Some(function))))
    }

    /// Every scope, each before those nested in it. A function's body comes once for each call, and once on its own.
    pub fn scopes(&self) -> Vec<ScopeView<'_>> {
        let mut found = Vec::new();
        let mut waiting: Vec<_> = self.roots().collect();
        waiting.reverse();
        while let Some(scope) = waiting.pop() {
            waiting.extend(scope.nesting().iter().rev().flat_map(|item| item.bodies().rev()));
            found.push(scope);
        }
        found
    }

    /// A node or declaration at any depth. One in a function is seen as in the first call.
    pub fn item(&self, id: ItemId) -> Option<ItemView<'_>> {
        self.main().item(id).or_else(|| self.scopes().iter().find_map(|scope| scope.item(id)))
    }

    /// Each distinct condition on sizes that must hold whenever the model runs, in graph order, with the first item of
    /// the main graph that needs it. See [`ItemView::requirement`].
    pub fn conditions(&self) -> &[(Condition, ItemId)] {
        &self.layer().scope.conditions
    }

    /// What those conditions come to.
    pub fn solved(&self) -> &Solved {
        &self.layer().solved
    }
}

fn common(model: &Model, options: &Options) -> Common {
    let types = model.graph.inputs.iter().map(|decl| &*decl.ty).chain(options.inputs.values().map(|fact| &fact.ty));
    let symbols = types.filter_map(|ty| ty.innermost()?.shape.as_ref()).flatten().flat_map(Dim::symbols);
    let meaning = |symbol: Symbol| {
        let size = options.dims.get(symbol.name()).map_or_else(|| symbol.clone().into(), |&size| Dim::from(size));
        (symbol, size)
    };
    let is_a_name = |symbol: &Symbol| {
        symbol.kind() == SymbolKind::Named && (!symbol.is_placeholder() || options.dims.contains_key(symbol.name()))
    };
    let mut dims: FxHashMap<_, _> = symbols.filter(is_a_name).map(meaning).collect();
    // A framework's printed types are expressions over its inputs' dims, so they follow an input that is given anew.
    for input in model.graph.inputs.iter().filter(|_| model.dialect != Dialect::Onnx) {
        let given = options.inputs.get(&input.name).and_then(Fact::shape).unwrap_or_default();
        for (printed, given) in input.ty.shape().unwrap_or_default().iter().zip(given) {
            let size = given.substitute(&|symbol| options.dims.get(symbol.name()).map(|&size| size.into()));
            dims.extend(printed.as_symbol().filter(|_| !size.is_unknown()).map(|symbol| (symbol.clone(), size)));
        }
    }
    Common {
        dialect: model.dialect,
        kind: model.kind,
        ignore_declared: options.ignore_declared || outdates_printed_types(model, options),
        // Up to IR version 3 every initializer has to be listed as an input, and runtimes take them all for constants.
        ignore_defaults: options.ignore_defaults && model.header.ir_version.is_none_or(|version| version > 3),
        targets: options.targets.clone(),
        dims,
        functions: model.functions.iter().map(|function| Functions::key(function)).collect(),
    }
}

/// Whether an input of another framework's file is given a type other than the one that its types were printed for.
fn outdates_printed_types(model: &Model, options: &Options) -> bool {
    let differs = |printed: &Type, given: &Type| {
        let (Some(printed_dims), Some(given_dims)) = (printed.shape(), given.shape()) else { return false };
        let is_resized =
            |(printed, given): (&Dim, &Dim)| printed.as_i64().is_some_and(|size| size >= 0) && printed != given;
        printed.differs_in_kind(given)
            || printed_dims.len() != given_dims.len()
            || printed_dims.iter().zip(given_dims).any(is_resized)
    };
    let is_outdated = |input: &Arc<Decl>| options.inputs.get(&input.name).is_some_and(|it| differs(&input.ty, &it.ty));
    model.dialect != Dialect::Onnx && model.graph.inputs.iter().any(is_outdated)
}
