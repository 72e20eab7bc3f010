//! Reading nsswitch.conf as glibc does. It changed its reader in version 2.33.

/// Which reader glibc has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Before 2.33, as in RHEL 7 and 8. A `#` starts a comment anywhere, and a syntax error ends
    /// only its own line.
    Old,
    /// A `#` counts only at the start of a line, a last line with no line feed is not read, and a
    /// syntax error in the line of any database voids the whole file.
    #[default]
    New,
}

/// What a service says about a name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    NotFound,
    Unavailable,
    TryAgain,
}

const STATUSES: [(&str, Status); 4] = [
    ("success", Status::Success),
    ("notfound", Status::NotFound),
    ("unavail", Status::Unavailable),
    ("tryagain", Status::TryAgain),
];
const DATABASES: [&str; 17] = [
    "aliases",
    "ethers",
    "group",
    "group_compat",
    "gshadow",
    "hosts",
    "initgroups",
    "netgroup",
    "networks",
    "passwd",
    "passwd_compat",
    "protocols",
    "publickey",
    "rpc",
    "services",
    "shadow",
    "shadow_compat",
];
/// Far more than any host has. Each costs a look for its module.
const MOST_SERVICES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    pub name: String,
    /// The statuses at which glibc asks no further.
    pub returns_at: Vec<Status>,
}

/// The services for host names, or the number of the line that voids the file.
pub fn hosts_services(text: &str, dialect: Dialect) -> Result<Vec<Service>, usize> {
    let mut hosts = None;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let line = match dialect {
            Dialect::Old => line.split('#').next().unwrap_or_default(),
            Dialect::New if line.ends_with('\n') => line,
            Dialect::New => break,
        };
        let line = line
            .split('\0')
            .next()
            .unwrap_or_default()
            .trim_start_matches(is_space);
        let is_separator = |character| character == ':' || is_space(character);
        let Some((database, rest)) = line.split_once(is_separator) else {
            continue;
        };
        if !DATABASES.contains(&database) {
            continue;
        }
        let mut services = Vec::new();
        let is_sound =
            read_services(rest.trim_start_matches(is_separator), &mut services).is_some();
        if !is_sound && dialect == Dialect::New {
            return Err(index + 1);
        }
        if database == "hosts" {
            // The old reader takes a line with no service for no line.
            hosts =
                Some(services).filter(|services| dialect == Dialect::New || !services.is_empty());
        }
    }
    Ok(hosts.unwrap_or_else(|| {
        let default = match dialect {
            Dialect::Old => "dns [!UNAVAIL=return] files",
            Dialect::New => "files dns",
        };
        let mut services = Vec::new();
        read_services(default, &mut services);
        services
    }))
}

/// `None` at a syntax error. `services` then has those before it.
fn read_services(mut rest: &str, services: &mut Vec<Service>) -> Option<()> {
    loop {
        let (name, after) = word(rest, "[");
        if name.is_empty() {
            return Some(());
        }
        let mut service = Service {
            name: name.into(),
            returns_at: vec![Status::Success],
        };
        rest = after;
        if let Some(actions) = rest.strip_prefix('[') {
            rest = read_actions(actions, &mut service)?;
        }
        if services.len() < MOST_SERVICES {
            services.push(service);
        }
    }
}

/// Reads up to the closing bracket, and gives what follows it.
fn read_actions<'a>(mut rest: &'a str, service: &mut Service) -> Option<&'a str> {
    loop {
        let (status, after) = word(rest, "=]");
        let (action, after) = word(after.strip_prefix('=')?, "=]");
        let is_negated = status.starts_with('!');
        let status = status.strip_prefix('!').unwrap_or(status);
        let (_, named) = STATUSES
            .into_iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(status))?;
        let returns = match action.to_ascii_lowercase().as_str() {
            "return" => true,
            "continue" | "merge" => false,
            _ => return None,
        };
        for (_, status) in STATUSES {
            if (status == named) != is_negated {
                service.returns_at.retain(|&other| other != status);
                service.returns_at.extend(returns.then_some(status));
            }
        }
        rest = after;
        if let Some(after) = rest.strip_prefix(']') {
            return Some(after);
        }
    }
}

/// The text up to a space or one of `ends`, and what follows. Spaces around it are passed over.
fn word<'a>(text: &'a str, ends: &str) -> (&'a str, &'a str) {
    let text = text.trim_start_matches(is_space);
    let end = text.find(|character| is_space(character) || ends.contains(character));
    let (word, rest) = text.split_at(end.unwrap_or(text.len()));
    (word, rest.trim_start_matches(is_space))
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t'..='\r')
}
