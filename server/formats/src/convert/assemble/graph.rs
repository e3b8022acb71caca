//! Models, functions, graphs and nodes.

use super::{Assembled, Kind, Parser, push_entries, sorted};
use crate::print::is_type_word;
use crate::protobuf::Message;
use crate::protobuf::schema::{function, graph, model, node, opset, value_info};

impl Parser<'_> {
    pub(super) fn model(&mut self) -> Assembled<Message> {
        let mut read = Message::default();
        self.header(&mut |parser, key| {
            match key {
                "ir_version" => read.set(model::IR_VERSION, parser.integer::<i64>()?),
                "model_version" => read.set(model::MODEL_VERSION, parser.integer::<i64>()?),
                "producer_name" => read.set(model::PRODUCER_NAME, &*parser.string()?),
                "producer_version" => read.set(model::PRODUCER_VERSION, &*parser.string()?),
                "domain" => read.set(model::DOMAIN, &*parser.string()?),
                "doc_string" => read.set(model::DOC_STRING, &*parser.string()?),
                "metadata_props" => push_entries(&mut read, model::METADATA_PROPS, &parser.entries()?),
                "opset_import" => parser.opsets(&mut read, model::OPSET_IMPORT)?,
                _ => return parser.fault("a model's header has no such entry"),
            }
            Ok(())
        })?;
        if self.at(Kind::End) {
            return self.expected("a graph");
        }
        read.push(model::GRAPH, self.graph()?);
        while !self.at(Kind::End) {
            read.push(model::FUNCTIONS, self.function()?);
        }
        Ok(sorted(read))
    }

    fn header(&mut self, entry: &mut dyn FnMut(&mut Self, &str) -> Assembled<()>) -> Assembled<()> {
        if !self.eat(Kind::OpenAngle) {
            return Ok(());
        }
        self.list(Kind::CloseAngle, &mut |parser| {
            let key = parser.name()?;
            parser.expect(Kind::Colon)?;
            entry(parser, &key)
        })
    }

    fn opsets(&mut self, owner: &mut Message, number: u32) -> Assembled<()> {
        self.expect(Kind::OpenBracket)?;
        self.list(Kind::CloseBracket, &mut |parser| {
            let import = Message::default().with(opset::DOMAIN, &*parser.string()?);
            parser.expect(Kind::Colon)?;
            owner.push(number, import.with(opset::VERSION, parser.integer::<i64>()?));
            Ok(())
        })
    }

    fn function(&mut self) -> Assembled<Message> {
        let mut read = Message::default();
        self.header(&mut |parser, key| {
            match key {
                "domain" => read.set(function::DOMAIN, &*parser.string()?),
                "overload" => read.set(function::OVERLOAD, &*parser.string()?),
                "doc_string" => read.set(function::DOC_STRING, &*parser.string()?),
                "opset_import" => parser.opsets(&mut read, function::OPSET_IMPORT)?,
                _ => return parser.fault("a function's header has no such entry"),
            }
            Ok(())
        })?;
        read.push(function::NAME, &*self.name()?);
        if self.eat(Kind::OpenAngle) {
            self.list(Kind::CloseAngle, &mut |parser| {
                match parser.after(parser.token).kind {
                    Kind::Colon | Kind::Equals => read.push(function::ATTRIBUTE_PROTO, parser.attribute()?),
                    _ => read.push(function::ATTRIBUTE, &*parser.name()?),
                }
                Ok(())
            })?;
        }
        self.parameters(&mut read, function::INPUT)?;
        self.expect(Kind::Arrow)?;
        self.parameters(&mut read, function::OUTPUT)?;
        if self.eat(Kind::OpenAngle) {
            self.list(Kind::CloseAngle, &mut |parser| {
                let (ty, name) = parser.typed_name()?;
                read.push(function::VALUE_INFO, info(&name, ty));
                Ok(())
            })?;
        }
        self.nodes(&mut read, function::NODE)?;
        Ok(sorted(read))
    }

    /// A function's inputs or outputs. The type of one is a value info.
    fn parameters(&mut self, read: &mut Message, number: u32) -> Assembled<()> {
        self.expect(Kind::OpenParen)?;
        self.list(Kind::CloseParen, &mut |parser| {
            let (ty, name) = parser.typed_name()?;
            read.push(number, &*name);
            if ty.is_some() {
                read.push(function::VALUE_INFO, info(&name, ty));
            }
            Ok(())
        })
    }

    fn typed_name(&mut self) -> Assembled<(Option<Message>, String)> {
        let stands_alone = || matches!(self.after(self.token).kind, Kind::Comma | Kind::CloseParen | Kind::CloseAngle);
        let ty = if is_type_word(self.spelling()) && !stands_alone() { Some(self.ty()?) } else { None };
        Ok((ty, self.name()?.into_owned()))
    }

    /// onnx's printer writes a subgraph that has no name without one.
    pub(super) fn graph(&mut self) -> Assembled<Message> {
        self.nested(|parser| {
            let mut read = Message::default().with(graph::NAME, &*parser.optional_name().unwrap_or_default());
            if parser.eat(Kind::OpenParen) {
                parser.list(Kind::CloseParen, &mut |parser| parser.declaration(&mut read, graph::INPUT))?;
            }
            parser.expect(Kind::Arrow)?;
            parser.expect(Kind::OpenParen)?;
            parser.list(Kind::CloseParen, &mut |parser| parser.declaration(&mut read, graph::OUTPUT))?;
            if parser.eat(Kind::OpenAngle) {
                parser.list(Kind::CloseAngle, &mut |parser| parser.declaration(&mut read, graph::VALUE_INFO))?;
            }
            parser.nodes(&mut read, graph::NODE)?;
            Ok(sorted(read))
        })
    }

    /// An entry of the list that fills the field `number`. With data, an input is both an input and an initializer.
    fn declaration(&mut self, read: &mut Message, number: u32) -> Assembled<()> {
        let (ty, name) = self.typed_name()?;
        let has_data = number != graph::OUTPUT && self.eat(Kind::Equals);
        if has_data {
            let (tensor, is_sparse) = self.tensor(ty.as_ref(), &name)?;
            read.push(if is_sparse { graph::SPARSE_INITIALIZER } else { graph::INITIALIZER }, tensor);
        }
        if !has_data || number == graph::INPUT {
            read.push(number, info(&name, ty));
        }
        Ok(())
    }

    fn nodes(&mut self, owner: &mut Message, number: u32) -> Assembled<()> {
        self.expect(Kind::OpenBrace)?;
        while !self.eat(Kind::CloseBrace) {
            owner.push(number, self.node()?);
        }
        Ok(())
    }

    fn node(&mut self) -> Assembled<Message> {
        let mut read = Message::default();
        if self.eat(Kind::OpenBracket) {
            read.push(node::NAME, &*self.optional_name().unwrap_or_default());
            self.expect(Kind::CloseBracket)?;
        }
        self.names(&mut read, node::OUTPUT);
        self.expect(Kind::Equals)?;
        let mut parts = if self.token.kind.is_name() { self.dotted_name()? } else { Vec::new() };
        read.push(node::OP_TYPE, &*parts.pop().unwrap_or_default());
        read.push(node::DOMAIN, &*parts.join("."));
        if self.eat(Kind::Colon) {
            read.push(node::OVERLOAD, &*self.name()?);
        }
        let has_attributes = self.attributes(&mut read)?;
        self.expect(Kind::OpenParen)?;
        self.names(&mut read, node::INPUT);
        self.expect(Kind::CloseParen)?;
        if !has_attributes {
            self.attributes(&mut read)?;
        }
        Ok(sorted(read))
    }

    /// Nothing before a comma is an empty name; nothing after the last one is no name at all.
    fn names(&mut self, read: &mut Message, number: u32) {
        while self.token.kind.is_name() || self.at(Kind::Comma) {
            read.push(number, &*self.optional_name().unwrap_or_default());
            if !self.eat(Kind::Comma) {
                break;
            }
        }
    }

    fn attributes(&mut self, read: &mut Message) -> Assembled<bool> {
        let present = self.eat(Kind::OpenAngle);
        if present {
            self.list(Kind::CloseAngle, &mut |parser| parser.attribute().map(|each| read.push(node::ATTRIBUTE, each)))?;
        }
        Ok(present)
    }
}

fn info(name: &str, ty: Option<Message>) -> Message {
    ty.into_iter().fold(Message::default().with(value_info::NAME, name), |info, ty| info.with(value_info::TYPE, ty))
}
