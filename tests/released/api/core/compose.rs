//! `resolvkeep_core::compose`.

use std::{fmt::Debug, path::Path};

use resolvkeep_core::{
    compose::{self, Composed, History, Texts},
    role::Role,
    text::{Memory, Rules},
};

const _: fn(&Texts<'_>, &Rules, &History) -> Composed = compose::compose;
const _: fn(&[u8], bool) -> bool = compose::may_be_unfinished;

implements!(History: Clone, Debug, Default, Eq, PartialEq);

fn history_fields(value: History) {
    let History {
        nm_copy,
        link_copy,
        memory,
    } = value;
    let _: Option<Vec<u8>> = nm_copy;
    let _: Option<Vec<u8>> = link_copy;
    let _: Memory = memory;
}

implements!(Texts<'static>: Clone, Copy, Debug);

fn texts_fields<'a>(value: Texts<'a>) {
    let Texts {
        role,
        file,
        nm,
        link,
        link_text,
        nm_wrote_through_links,
    } = value;
    let _: Role = role;
    let _: &'a [u8] = file;
    let _: Option<&'a [u8]> = nm;
    let _: Option<&'a Path> = link;
    let _: Option<&'a [u8]> = link_text;
    let _: bool = nm_wrote_through_links;
}

implements!(Composed: Clone, Debug, Eq, PartialEq);

fn composed_fields(value: Composed) {
    let Composed {
        text,
        took_source,
        history,
    } = value;
    let _: Vec<u8> = text;
    let _: bool = took_source;
    let _: History = history;
}
