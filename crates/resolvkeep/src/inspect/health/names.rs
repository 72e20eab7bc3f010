//! Looking up the names in `must_resolve`, as programs do. We send none of them to an upstream
//! that a program would not.

use std::time::Instant;

use futures_util::future::join_all;
use resolvkeep_core::text;

use super::NameLookup;
use crate::inspect::{
    Survey,
    dns::{self, Answer, glibc},
};

pub async fn look_up_required_names(survey: &Survey<'_>, deadline: Instant) -> Vec<NameLookup> {
    let look_up = async |name: &String| {
        let started = Instant::now();
        let answer = look_up(survey, name, deadline).await;
        NameLookup {
            name: name.clone(),
            answer,
            time: started.elapsed(),
        }
    };
    join_all(survey.settings.must_resolve.iter().map(look_up)).await
}

async fn look_up(survey: &Survey<'_>, name: &str, deadline: Instant) -> Answer {
    if survey.settings.is_system_file()
        && let Some(answer) = glibc::ask(name, deadline).await
    {
        return answer;
    }
    let mut answer = Answer::NoSuchName;
    for candidate in glibc::search_list(survey.text()).names(name) {
        for server in text::glibc_servers(survey.text()) {
            answer = dns::ask(&server, &candidate, deadline).await;
            // Silence has taken all our time.
            if answer.is_found() || answer == Answer::Silent {
                return answer;
            }
            if answer.is_final() {
                break;
            }
        }
    }
    answer
}
