//! Whose text is the latest: the file's own, NetworkManager's, or that of the link's target.

use resolvkeep_core::{
    observed::{AtPath, Content, Nanoseconds},
    saved::ImportedTexts,
};

use crate::Latest;

/// The texts that could be the latest.
pub struct Candidates<'a> {
    pub file: &'a AtPath,
    /// If `file` is a link's target: when the link was made.
    pub linked_at: Option<Nanoseconds>,
    /// The file holds nothing that its writer would have left there without us.
    pub file_is_blank: bool,
    /// Someone replaced the whole text, so the file's time is that of their write.
    pub has_foreign_text: bool,
    /// `None` unless NetworkManager's text would reach the file.
    pub nm: Option<&'a Content>,
    pub target: Option<&'a Content>,
}

impl Candidates<'_> {
    /// Usually only one text is new. When several are, as after a restart, the later writer wins.
    pub fn latest(&self, imported: &ImportedTexts) -> Latest {
        let mut writes: Vec<(Nanoseconds, Latest)> = Vec::new();
        let mut linked_at = Nanoseconds::MIN;
        match self.file {
            AtPath::Regular(file) if self.has_foreign_text && !self.file_is_blank => {
                let changed_at = self
                    .linked_at
                    .unwrap_or(Nanoseconds::MIN)
                    .max(file.content.changed_at);
                writes.push((changed_at, Latest::File));
            }
            AtPath::Symlink { changed_at, .. } => linked_at = *changed_at,
            _ => {}
        }
        if let Some(target) = self.target
            && (self.file_is_blank || imported.target.has_news())
        {
            writes.push((target.changed_at.max(linked_at), Latest::Target));
        }
        // A link has no text of its own, so it counts as blank. NetworkManager must not win over its
        // target for that alone: a reload of ours may be all that made its file newer.
        let is_readable_link = matches!(self.file, AtPath::Symlink { .. }) && self.target.is_some();
        if let Some(nm) = self.nm
            && (imported.nm.has_news() || (self.file_is_blank && !is_readable_link))
        {
            writes.push((nm.changed_at, Latest::NetworkManager));
        }
        // File times are coarse. In a tie `max_by_key` takes the last, so a source beats the file.
        writes
            .into_iter()
            .max_by_key(|(time, _)| *time)
            .map_or(Latest::File, |(_, writer)| writer)
    }
}

#[cfg(test)]
mod tests {
    use resolvkeep_core::{observed::Stamp, saved::Imported};

    use super::*;

    fn content(text: &str, changed_at: Nanoseconds) -> Content {
        Content {
            bytes: text.into(),
            stamp: Stamp::default(),
            changed_at,
        }
    }

    /// The file is one that we wrote, so its own time plays no part.
    fn beside_our_file(nm: Option<&Content>) -> Candidates<'_> {
        Candidates {
            linked_at: None,
            file: &AtPath::Missing,
            file_is_blank: false,
            has_foreign_text: false,
            nm,
            target: None,
        }
    }

    #[test]
    fn a_source_wins_only_when_it_has_changed_or_the_file_is_empty() {
        let nm = content("nameserver 192.0.2.1\n", 1);
        let mut candidates = beside_our_file(Some(&nm));
        let mut imported = ImportedTexts::default();
        assert_eq!(candidates.latest(&imported), Latest::NetworkManager);
        imported.nm = Imported::all_of(Some(&nm));
        assert_eq!(candidates.latest(&imported), Latest::File);
        candidates.file_is_blank = true;
        assert_eq!(candidates.latest(&imported), Latest::NetworkManager);
    }

    #[test]
    fn a_file_that_networkmanager_would_not_write_keeps_its_own_text() {
        assert_eq!(
            beside_our_file(None).latest(&ImportedTexts::default()),
            Latest::File
        );
    }

    #[test]
    fn a_links_target_comes_first_unless_it_is_missing_or_networkmanager_has_news() {
        let target = content("nameserver 192.0.2.3\n", 1);
        let nm = content("nameserver 192.0.2.1\n", 3);
        let link = AtPath::Symlink {
            stamp: Stamp::default(),
            changed_at: 2,
        };
        let taken = Imported::all_of(Some(&nm));
        for (target, nm_taken, expected) in [
            (Some(&target), taken.clone(), Latest::Target),
            (None, taken, Latest::NetworkManager),
            (Some(&target), Imported::Nothing, Latest::NetworkManager),
        ] {
            let imported = ImportedTexts {
                nm: nm_taken,
                target: Imported::Nothing,
            };
            let candidates = Candidates {
                file: &link,
                file_is_blank: true,
                target,
                ..beside_our_file(Some(&nm))
            };
            assert_eq!(candidates.latest(&imported), expected);
        }
    }
}
