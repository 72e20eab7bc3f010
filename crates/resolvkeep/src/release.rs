//! Taking our edits out, and giving the file back to NetworkManager.

use std::time::{Duration, Instant};

use anyhow::Context;
use resolvkeep_core::{
    escape::escape_path,
    settings::Settings,
    text::{self, Origin},
};

use crate::{
    host::{
        bus::{Bus, PATIENCE},
        file::Found,
        link,
        nm::{
            self, Reload,
            drop_in::{self, DropIn},
        },
        resolved, systemd,
        writer::{Wish, Writer},
    },
    log,
};

pub async fn release(settings: &Settings) -> anyhow::Result<()> {
    let path = &settings.resolv_conf;
    let mut writer = Writer::new(path, settings.is_system_file());
    let last_text = text::unpin(&link::read_public(path));
    // A link may be what keeps NetworkManager off the file, so it is back before the claim ends.
    let edited = writer.edit(
        |_, latest| match (Origin::read(latest).link, text::unpin(latest)) {
            (Some(target), _) => Wish::Link(target),
            (None, unpinned) if unpinned != latest => Wish::Text(unpinned),
            (None, _) => Wish::Nothing,
        },
    );
    // Even if the edit failed: a claim with nobody behind it would freeze the file.
    let claimed = settings.is_system_file() && DropIn::read().claim_is_ours();
    if claimed {
        end_claim(settings, &mut writer, &last_text).await?;
    }
    let was_in_resolved = settings.is_system_file() && leave_resolved().await?;
    let what = match (edited?, claimed) {
        (_, true) => "NetworkManager writes it again",
        _ if was_in_resolved => "systemd-resolved has its own settings again",
        (true, false) => "our edits are out",
        (false, false) => "there was nothing to undo",
    };
    tracing::info!(
        message_id = log::id::RELEASED,
        "released {}: {what}",
        escape_path(path)
    );
    Ok(())
}

pub fn put_link_back(settings: &Settings) -> anyhow::Result<()> {
    let wish =
        |_: &Found, latest: &[u8]| Origin::read(latest).link.map_or(Wish::Nothing, Wish::Link);
    Ok(
        Writer::new(&settings.resolv_conf, settings.is_system_file())
            .edit(wish)
            .map(drop)?,
    )
}

async fn leave_resolved() -> anyhow::Result<bool> {
    let removed = resolved::set_drop_in(None)
        .with_context(|| format!("cannot remove {}", resolved::DROP_IN))?;
    let refresh = async { systemd::refresh(&Bus::connect().await?, resolved::UNIT).await };
    if removed && let Err(error) = refresh.await {
        tracing::warn!("restart {} to finish the release: {error}", resolved::UNIT);
    }
    Ok(removed)
}

async fn end_claim(
    settings: &Settings,
    writer: &mut Writer,
    last_text: &[u8],
) -> anyhow::Result<()> {
    let look = || Found::at(&settings.resolv_conf).unwrap_or(Found::Missing);
    let unpinned = look();
    drop_in::withdraw().with_context(|| format!("cannot remove {}", drop_in::PATH))?;
    let reload = async { nm::reload(&Bus::connect().await?, Reload::Config).await };
    let reloaded = matches!(tokio::time::timeout(PATIENCE, reload).await, Ok(Ok(())));
    if !reloaded && nm::send_sighup() {
        let deadline = Instant::now() + PATIENCE;
        while look().stamp() == unpinned.stamp() && Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
    drop_in::forget().with_context(|| format!("cannot remove {}", drop_in::PATH))?;

    // With no connection, NetworkManager's first act is to write a file with no server. Under
    // `rc-manager=file` it does so through a link, which then needs its stand-in again.
    let is_emptied = || {
        let text = link::read_public(&settings.resolv_conf);
        text::has_networkmanager_header(&text) && text::servers(&text).is_empty()
    };
    if !text::servers(last_text).is_empty() {
        writer.edit(|_, _| {
            if is_emptied() {
                Wish::Text(last_text.to_vec())
            } else {
                Wish::Nothing
            }
        })?;
    }
    Ok(())
}
