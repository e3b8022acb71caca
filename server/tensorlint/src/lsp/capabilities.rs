//! What the client can do, and what we tell it that we can.

use serde_json::{Value, json};
use tensorlint_ide::TokenClass;
use tower_lsp::lsp_types::*;

use super::position::Encoding;
use super::{actions, commands, settings};

/// What the client has said that it supports.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Abilities {
    pub(super) encoding: Encoding,
    pub(super) pulls_diagnostics: bool,
    pub(super) refreshes_diagnostics: bool,
    pub(super) refreshes_hints: bool,
    pub(super) refreshes_tokens: bool,
    pub(super) has_configuration: bool,
    registers_configuration: bool,
    registers_formatting: bool,
    registers_folding: bool,
    registers_tokens: bool,
    pub(super) hovers_in_plain_text: bool,
    pub(super) has_snippets: bool,
    pub(super) nests_symbols: bool,
    pub(super) resolves_edits: bool,
    pub(super) has_versioned_edits: bool,
    pub(super) creates_files: bool,
    pub(super) shows_files: bool,
    pub(super) shows_progress: bool,
}

impl Abilities {
    pub(super) fn of(client: &ClientCapabilities) -> Abilities {
        let said = serde_json::to_value(client).unwrap_or_default();
        let is_set = |path| said.pointer(path) == Some(&Value::Bool(true));
        let lists = |path, item: &str| Some(said.pointer(path)?.as_array()?.iter().any(|listed| listed == item));
        let encodings = client.general.as_ref().and_then(|general| general.position_encodings.as_deref());
        Abilities {
            encoding: Encoding::choose(encodings.unwrap_or_default()),
            pulls_diagnostics: said.pointer("/textDocument/diagnostic").is_some_and(Value::is_object),
            refreshes_diagnostics: is_set("/workspace/diagnostic/refreshSupport"),
            refreshes_hints: is_set("/workspace/inlayHint/refreshSupport"),
            refreshes_tokens: is_set("/workspace/semanticTokens/refreshSupport"),
            has_configuration: is_set("/workspace/configuration"),
            registers_configuration: is_set("/workspace/didChangeConfiguration/dynamicRegistration"),
            registers_formatting: is_set("/textDocument/formatting/dynamicRegistration"),
            registers_folding: is_set("/textDocument/foldingRange/dynamicRegistration"),
            registers_tokens: is_set("/textDocument/semanticTokens/dynamicRegistration"),
            hovers_in_plain_text: lists("/textDocument/hover/contentFormat", "markdown") == Some(false),
            has_snippets: is_set("/textDocument/completion/completionItem/snippetSupport"),
            nests_symbols: is_set("/textDocument/documentSymbol/hierarchicalDocumentSymbolSupport"),
            resolves_edits: lists("/textDocument/codeAction/resolveSupport/properties", "edit") == Some(true),
            has_versioned_edits: is_set("/workspace/workspaceEdit/documentChanges"),
            creates_files: lists("/workspace/workspaceEdit/resourceOperations", "create") == Some(true),
            shows_files: is_set("/window/showDocument/support"),
            shows_progress: is_set("/window/workDoneProgress"),
        }
    }

    /// What we offer to this client.
    pub(super) fn offer(&self) -> ServerCapabilities {
        let characters = |text: &str| Some(text.chars().map(String::from).collect());
        ServerCapabilities {
            position_encoding: Some(self.encoding.kind()),
            text_document_sync: Some(TextDocumentSyncCapability::Options(TextDocumentSyncOptions {
                open_close: Some(true),
                change: Some(TextDocumentSyncKind::INCREMENTAL),
                ..TextDocumentSyncOptions::default()
            })),
            diagnostic_provider: self.pulls_diagnostics.then(|| {
                let identifier = Some("tensorlint".into());
                DiagnosticServerCapabilities::Options(DiagnosticOptions { identifier, ..DiagnosticOptions::default() })
            }),
            hover_provider: Some(true.into()),
            inlay_hint_provider: Some(OneOf::Left(true)),
            definition_provider: Some(OneOf::Left(true)),
            declaration_provider: Some(DeclarationCapability::Simple(true)),
            references_provider: Some(OneOf::Left(true)),
            document_highlight_provider: Some(OneOf::Left(true)),
            rename_provider: Some(OneOf::Right(RenameOptions {
                prepare_provider: Some(true),
                work_done_progress_options: WorkDoneProgressOptions::default(),
            })),
            completion_provider: Some(CompletionOptions {
                trigger_characters: characters("(<[.\"=@"),
                ..CompletionOptions::default()
            }),
            signature_help_provider: Some(SignatureHelpOptions {
                trigger_characters: characters("(<,"),
                ..SignatureHelpOptions::default()
            }),
            document_symbol_provider: Some(OneOf::Left(true)),
            folding_range_provider: (!self.registers_folding).then_some(true.into()),
            selection_range_provider: Some(true.into()),
            semantic_tokens_provider: (!self.registers_tokens).then(|| semantic_tokens().into()),
            document_formatting_provider: (!self.registers_formatting).then_some(OneOf::Left(true)),
            code_action_provider: Some(CodeActionProviderCapability::Options(CodeActionOptions {
                code_action_kinds: Some(actions::KINDS.map(CodeActionKind::new).into()),
                resolve_provider: Some(true),
                ..CodeActionOptions::default()
            })),
            execute_command_provider: Some(ExecuteCommandOptions {
                commands: commands::ALL.map(String::from).into(),
                ..ExecuteCommandOptions::default()
            }),
            ..ServerCapabilities::default()
        }
    }

    /// What we offer once the client is initialized.
    ///
    /// An editor takes a file's formatting, folds and tokens from one server, and asks the user if it has a choice. So
    /// they are offered for ONNX text alone, where the client allows. Some clients report changed settings only to a
    /// server that has registered for them.
    pub(super) fn registrations(&self) -> Vec<Registration> {
        let for_onnx = |mut options: Value| {
            options["documentSelector"] = json!([{"language": "onnx"}, {"pattern": "**/*.{onnxtxt,onnxtext}"}]);
            options
        };
        let wanted = [
            (self.registers_configuration, "workspace/didChangeConfiguration", json!({"section": settings::SECTION})),
            (self.registers_formatting, "textDocument/formatting", for_onnx(json!({}))),
            (self.registers_folding, "textDocument/foldingRange", for_onnx(json!({}))),
            (self.registers_tokens, "textDocument/semanticTokens", for_onnx(json!(semantic_tokens()))),
        ];
        let register = |(is_able, method, options): (bool, &str, Value)| {
            is_able.then(|| Registration { id: method.into(), method: method.into(), register_options: Some(options) })
        };
        wanted.into_iter().filter_map(register).collect()
    }
}

fn semantic_tokens() -> SemanticTokensOptions {
    SemanticTokensOptions {
        legend: SemanticTokensLegend {
            token_types: TokenClass::ALL.map(|class| SemanticTokenType::new(class.name())).into(),
            token_modifiers: vec![SemanticTokenModifier::READONLY],
        },
        range: Some(true),
        full: Some(SemanticTokensFullOptions::Bool(true)),
        ..SemanticTokensOptions::default()
    }
}
