//! Which operators, workers and links a rule is about.

use serde::Deserialize;
use tautline_pag::Charge;
use wildmatch::WildMatch;

use crate::catalog::Catalog;

/// Accepts a charge if everything that it states holds. An empty one accepts all.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { operator = \"Join*\" }")]
pub struct Selector {
    operator: Option<Pattern>,
    worker: Option<Pattern>,
    link: Option<Link>,
    #[serde(default)]
    all: Vec<Selector>,
    any: Option<Vec<Selector>>,
    not: Option<Box<Selector>>,
}

/// The kinds of thing that a selector names, at any depth.
#[derive(Clone, Copy, Default)]
pub struct Mentions {
    pub operators: bool,
    pub workers: bool,
    pub links: bool,
}

impl Selector {
    pub fn accepts(&self, charge: &Charge, catalog: &Catalog) -> bool {
        let accepts = |inner: &Self| inner.accepts(charge, catalog);
        let operator = |it: &Pattern| charge.operator().is_some_and(|id| it.operator(id, catalog));
        let worker = |it: &Pattern| match *charge {
            Charge::Local { worker, .. } => it.worker(worker, catalog),
            Charge::Message { from, to, .. } => it.worker(from, catalog) || it.worker(to, catalog),
            Charge::Skipped => false,
        };
        let link = |Link(sender, receiver): &Link| {
            let ends = charge.link();
            ends.is_some_and(|(from, to)| {
                sender.worker(from, catalog) && receiver.worker(to, catalog)
            })
        };
        self.operator.as_ref().is_none_or(operator)
            && self.worker.as_ref().is_none_or(worker)
            && self.link.as_ref().is_none_or(link)
            && self.all.iter().all(accepts)
            && self.any.as_ref().is_none_or(|any| any.iter().any(accepts))
            && !self.not.as_deref().is_some_and(accepts)
    }

    pub fn mentions(&self) -> Mentions {
        let own = Mentions {
            operators: self.operator.is_some(),
            workers: self.worker.is_some(),
            links: self.link.is_some(),
        };
        let inner = self.all.iter().chain(self.any.iter().flatten()).chain(self.not.as_deref());
        inner.map(Self::mentions).fold(own, |a, b| Mentions {
            operators: a.operators || b.operators,
            workers: a.workers || b.workers,
            links: a.links || b.links,
        })
    }
}

/// An id, or a name in which `*` stands for any text and `?` for any character.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Pattern {
    id: Option<u64>,
    name: WildMatch,
    /// Whether it names scopes too, as in `Iterate/*`.
    scoped: bool,
}

impl Pattern {
    fn new(text: &str) -> Self {
        Self { id: text.parse().ok(), name: WildMatch::new(text), scoped: text.contains('/') }
    }

    fn operator(&self, id: u64, catalog: &Catalog) -> bool {
        let mut path = catalog.name(id);
        self.id == Some(id)
            || self.name.matches(&path)
            || self.scoped
                && catalog.ancestors(id).any(|scope| {
                    path = format!("{}/{path}", catalog.name(scope));
                    self.name.matches(&path)
                })
    }

    fn worker(&self, id: u64, catalog: &Catalog) -> bool {
        self.id == Some(id) || self.name.matches(&catalog.worker(id))
    }
}

impl TryFrom<toml::Value> for Pattern {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        match value {
            toml::Value::String(name) => Ok(Self::new(&name)),
            toml::Value::Integer(id @ 0..) => Ok(Self::new(&id.to_string())),
            _ => Err("expected an id, or a name such as \"Join*\"; for several, use `any`"),
        }
    }
}

/// A sender and a receiver.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
struct Link(Pattern, Pattern);

impl TryFrom<String> for Link {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.split("->").map(str::trim).collect::<Vec<_>>()[..] {
            ["*"] => Ok(Self(Pattern::new("*"), Pattern::new("*"))),
            [from, to] if !from.is_empty() && !to.is_empty() => {
                Ok(Self(Pattern::new(from), Pattern::new(to)))
            }
            _ => Err("write a link as its sender and receiver, like \"0 -> 1\" or \"* -> 2\""),
        }
    }
}
