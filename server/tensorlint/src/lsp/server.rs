//! The protocol's methods: which feature answers each, and how fresh an analysis it needs.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tower_lsp::LanguageServer;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use super::capabilities::Abilities;
use super::open_file::Outcome;
use super::query::{Query, failed, look_at};
use super::session::Session;
use super::{actions, commands, features, parent, picture, python};

/// How long a pull waits for spot-checks if the client cannot be told of them later.
const PROBE_PATIENCE: Duration = Duration::from_millis(600);

/// The handlers. Notifications never wait for anything, and requests take their [`Query`] before they do.
pub(super) struct Server(pub(super) Arc<Session>);

/// The query for a document, or an empty answer if it is not open.
macro_rules! query {
    ($server:ident, $document:expr) => {
        match Query::new(&$server.0, &$document.uri) {
            Some(query) => query,
            None => return Ok(None),
        }
    };
    ($server:ident, at $position:expr) => {{
        let query = query!($server, $position.text_document);
        let offset = query.focus($position.position);
        (query, offset)
    }};
}

impl Server {
    pub(super) async fn graph(&self, params: picture::Params) -> Result<Option<Value>> {
        let query = query!(self, params.text_document);
        let offset = params.position.map(|position| query.focus(position));
        query.of_analysis(move |query, facts| picture::graph(query, &facts, offset, &params)).await
    }

    pub(super) async fn search(&self, params: picture::Params) -> Result<Option<Value>> {
        let query = query!(self, params.text_document);
        let offset = params.position.map(|position| query.focus(position));
        query.of_analysis(move |query, facts| picture::search(query, facts.snapshot, offset, &params)).await
    }

    pub(super) async fn opening(&self, params: picture::Params) -> Result<Option<Value>> {
        query!(self, params.text_document).of_text(picture::opening).await
    }

    pub(super) async fn model(&self, params: picture::Params) -> Result<Option<Value>> {
        let query = query!(self, params.text_document);
        let offset = params.position.map(|position| query.focus(position));
        query.of_analysis(move |_, facts| picture::model(facts.snapshot, offset)).await
    }

    pub(super) async fn exports(&self, params: picture::Params) -> Result<Option<Value>> {
        let query = query!(self, params.text_document);
        let offset = params.position.map(|position| query.focus(position));
        query.of_analysis(move |query, _| Some(python::exports(query, offset))).await
    }

    pub(super) async fn short_names(&self, params: InlayHintParams) -> Result<Option<Vec<Value>>> {
        let query = query!(self, params.text_document);
        query.promptly(move |query, snapshot| Some(features::short_names(query, snapshot, params.range))).await
    }

    pub(super) async fn focus(&self, params: TextDocumentPositionParams) {
        if let Some(query) = Query::new(&self.0, &params.text_document.uri) {
            query.focus(params.position);
        }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let abilities = Abilities::of(&params.capabilities);
        self.0.workspaces.initialize(&params);
        self.0.initialize(abilities, &params.initialization_options.unwrap_or_default());
        params.process_id.into_iter().for_each(parent::watch);
        let server_info = ServerInfo { name: "tensorlint".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
        Ok(InitializeResult { capabilities: abilities.offer(), server_info: Some(server_info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.0.register();
        self.0.configure(&Value::Null);
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.shut_down();
        Ok(())
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.0.configure(&params.settings);
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.0.open(params.text_document);
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        if let Some(file) = self.0.file(&params.text_document.uri)
            && let Some(offset) = file.edit(params, self.0.abilities().encoding)
        {
            look_at(&self.0, &file, offset);
        }
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.0.close(&params.text_document.uri);
    }

    async fn diagnostic(&self, params: DocumentDiagnosticParams) -> Result<DocumentDiagnosticReportResult> {
        let mut report = RelatedFullDocumentDiagnosticReport::default();
        if let Some(query) = Query::new(&self.0, &params.text_document.uri)
            && let Some(mut outcome) = query.analysed().await
        {
            let has_errors = outcome.report.iter().any(|found| found.severity == Some(DiagnosticSeverity::ERROR));
            if !query.abilities().refreshes_diagnostics && !has_errors {
                let probed = query.file.outcome_when(|outcome: &Outcome| !outcome.awaits_probe);
                outcome = tokio::time::timeout(PROBE_PATIENCE, probed).await.ok().flatten().unwrap_or(outcome);
            }
            report.full_document_diagnostic_report.items.clone_from(&outcome.report);
        }
        Ok(DocumentDiagnosticReport::Full(report).into())
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let (query, offset) = query!(self, at params.text_document_position_params);
        query.promptly(move |query, snapshot| features::hover(query, snapshot, offset)).await
    }

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        let query = query!(self, params.text_document);
        query.promptly(move |query, snapshot| Some(features::hints(query, snapshot, params.range))).await
    }

    async fn goto_definition(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let (query, offset) = query!(self, at params.text_document_position_params);
        query.promptly(move |query, snapshot| features::definition(query, snapshot, offset)).await
    }

    async fn goto_declaration(&self, params: GotoDefinitionParams) -> Result<Option<GotoDefinitionResponse>> {
        let (query, offset) = query!(self, at params.text_document_position_params);
        query.of_analysis(move |query, facts| Some(python::declaration(query, facts.snapshot, offset)?.into())).await
    }

    async fn references(&self, params: ReferenceParams) -> Result<Option<Vec<Location>>> {
        let (query, offset) = query!(self, at params.text_document_position);
        let all = params.context.include_declaration;
        query.of_analysis(move |query, facts| features::references(query, facts.snapshot, offset, all)).await
    }

    async fn document_highlight(&self, params: DocumentHighlightParams) -> Result<Option<Vec<DocumentHighlight>>> {
        let (query, offset) = query!(self, at params.text_document_position_params);
        query.promptly(move |query, snapshot| features::highlights(query, snapshot, offset)).await
    }

    async fn prepare_rename(&self, params: TextDocumentPositionParams) -> Result<Option<PrepareRenameResponse>> {
        let (query, offset) = query!(self, at params);
        query.of_analysis(move |query, facts| features::prepare_rename(query, facts.snapshot, offset)).await
    }

    async fn rename(&self, params: RenameParams) -> Result<Option<WorkspaceEdit>> {
        let (query, offset) = query!(self, at params.text_document_position);
        let renamed = query.of_analysis(move |query, facts| {
            Some(facts.snapshot.rename(offset, &params.new_name)?.map(|edits| actions::edit_of(query, edits)))
        });
        renamed.await?.transpose().map_err(|error| failed(error.to_string()))
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        let (query, offset) = query!(self, at params.text_document_position);
        query.promptly(move |query, snapshot| features::completion(query, snapshot, offset)).await
    }

    async fn signature_help(&self, params: SignatureHelpParams) -> Result<Option<SignatureHelp>> {
        let (query, offset) = query!(self, at params.text_document_position_params);
        query.of_text(move |_, document| features::signature(document, offset)).await
    }

    async fn document_symbol(&self, params: DocumentSymbolParams) -> Result<Option<DocumentSymbolResponse>> {
        query!(self, params.text_document).of_text(features::outline).await
    }

    async fn folding_range(&self, params: FoldingRangeParams) -> Result<Option<Vec<FoldingRange>>> {
        query!(self, params.text_document).of_text(features::folds).await
    }

    async fn selection_range(&self, params: SelectionRangeParams) -> Result<Option<Vec<SelectionRange>>> {
        let query = query!(self, params.text_document);
        query.of_text(move |query, document| features::selections(query, document, &params.positions)).await
    }

    async fn semantic_tokens_full(&self, params: SemanticTokensParams) -> Result<Option<SemanticTokensResult>> {
        let query = query!(self, params.text_document);
        query.promptly(|query, snapshot| Some(features::tokens(query, snapshot, None)?.into())).await
    }

    async fn semantic_tokens_range(
        &self,
        params: SemanticTokensRangeParams,
    ) -> Result<Option<SemanticTokensRangeResult>> {
        let query = query!(self, params.text_document);
        query.promptly(move |query, snapshot| Some(features::tokens(query, snapshot, Some(params.range))?.into())).await
    }

    async fn formatting(&self, params: DocumentFormattingParams) -> Result<Option<Vec<TextEdit>>> {
        query!(self, params.text_document).of_text(features::format).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let query = query!(self, params.text_document);
        query.focus(params.range.start);
        query.of_analysis(move |query, facts| Some(actions::list(query, &facts, &params))).await
    }

    async fn code_action_resolve(&self, action: CodeAction) -> Result<CodeAction> {
        match action.data.clone().filter(|_| action.edit.is_none()) {
            Some(data) => Ok(actions::with_edit(&self.0, action, actions::resolve(&self.0, data).await?)),
            None => Ok(action),
        }
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        commands::execute(&self.0, &params.command, params.arguments.into_iter().next().unwrap_or_default()).await
    }
}
