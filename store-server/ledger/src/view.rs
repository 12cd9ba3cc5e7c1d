//! The ledger's summary, as rows of a table.

use std::collections::BTreeMap;

use basemint_proto::{AccountName, Claim, Digest, MintSummary, PinSummary, RepositoryId, Tally};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Journal, Mark, Owner, Rows, codec::decode, fault::Result, rules::Holding};

/// Every key of the view lies in this range.
pub const KEYS: std::ops::Range<&[u8]> = b"v"..b"w";
/// Change it with any key or value layout: a view of another layout is not found, and so is rebuilt.
pub const LAYOUT: &str = "4";
const ACCOUNTS: &[u8] = b"vp";
const ROWS_PER_SCAN: usize = 4096;

pub fn progress_key() -> Vec<u8> {
    [b"vo", LAYOUT.as_bytes()].concat()
}

pub fn account_key(account: &AccountName) -> Vec<u8> {
    [ACCOUNTS, account.as_str().as_bytes()].concat()
}

fn holdings_prefix(account: &AccountName) -> Vec<u8> {
    [b"vh", account.as_str().as_bytes(), b"/"].concat()
}

pub fn holding_key(account: &AccountName, digest: &Digest) -> Vec<u8> {
    [&holdings_prefix(account)[..], digest.as_bytes()].concat()
}

pub fn trash_key(digest: &Digest) -> Vec<u8> {
    [&b"vt"[..], digest.as_bytes()].concat()
}

pub fn claim_key(number: u64) -> Vec<u8> {
    [&b"vc"[..], &number.to_be_bytes()].concat()
}

/// How much of the journal the view reflects. It is written in one batch with the rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    pub mark: Option<Mark>,
    pub lines: u64,
    /// Who claimed, when and why, with its number. Claims in a row that agree in all that share one number.
    pub last_claim: Option<(u64, Claim)>,
    pub first_damage: Option<String>,
    /// When the last pin was made whose list is gone. It may have taken any blob out of the trash.
    pub last_unread_pin: Option<i64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AccountState {
    pub usage: Tally,
    pub repositories: BTreeMap<RepositoryId, RepositoryState>,
    /// Oldest first.
    pub recent_mints: Vec<MintSummary>,
}

impl AccountState {
    pub fn pins(&self) -> impl Iterator<Item = (&RepositoryId, &Pin)> {
        self.repositories.iter().filter_map(|(repository, state)| Some((repository, state.pin.as_ref()?)))
    }

    pub fn pin_of(&self, repository: &RepositoryId) -> Option<&Pin> {
        self.repositories.get(repository)?.pin.as_ref()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RepositoryState {
    pub usage: Tally,
    pub pin: Option<Pin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pin {
    pub summary: PinSummary,
    /// The newest last. There are several only where pins that add were made at the same moment.
    pub lists: Vec<Digest>,
    /// False if a list could not be read, so that the view does not know what is pinned.
    pub applied: bool,
}

/// What a pin that only adds was built on. With no pin before it, that is the empty list.
pub fn newest_list(pin: Option<&Pin>) -> Digest {
    pin.and_then(|pin| pin.lists.last().copied()).unwrap_or_else(|| Digest::of(b""))
}

pub type Accounts = Vec<(AccountName, AccountState)>;

pub struct View<'a> {
    pub(crate) rows: &'a dyn Rows,
    pub(crate) journal: &'a dyn Journal,
}

impl View<'_> {
    fn decode<T: DeserializeOwned>(&self, value: &[u8]) -> Result<T> {
        Ok(decode(value).ok_or_else(|| self.rows.condemn("a value does not decode"))?.0)
    }

    fn get<T: DeserializeOwned>(&self, key: &[u8]) -> Result<Option<T>> {
        self.rows.row(key)?.map(|value| self.decode(&value)).transpose()
    }

    /// Up to `limit` rows under `prefix`, from the key `prefix + from` on, each with the rest of its key.
    fn scan<T: DeserializeOwned>(
        &self,
        prefix: &[u8],
        from: &[u8],
        limit: usize,
    ) -> Result<Vec<(Vec<u8>, T)>> {
        let mut found = Vec::new();
        self.rows.visit(&[prefix, from].concat(), &mut |key, value| {
            let Some(rest) = key.strip_prefix(prefix) else { return Ok(false) };
            found.push((rest.to_vec(), self.decode(value)?));
            Ok(found.len() < limit)
        })?;
        Ok(found)
    }

    pub(crate) fn is_empty(&self) -> Result<bool> {
        let mut is_empty = true;
        self.rows.visit(KEYS.start, &mut |key, _| {
            is_empty = key >= KEYS.end;
            Ok(false)
        })?;
        Ok(is_empty)
    }

    pub(crate) fn progress(&self) -> Result<Progress> {
        Ok(self.get(&progress_key())?.unwrap_or_default())
    }

    pub fn account(&self, account: &AccountName) -> Result<AccountState> {
        Ok(self.get(&account_key(account))?.unwrap_or_default())
    }

    pub fn accounts(&self) -> Result<Accounts> {
        let named = |(name, state)| {
            let name = String::from_utf8(name).ok().and_then(|name| name.try_into().ok());
            Ok((name.ok_or_else(|| self.rows.condemn("an account's key is no name"))?, state))
        };
        self.scan(ACCOUNTS, b"", usize::MAX)?.into_iter().map(named).collect()
    }

    pub fn holding(&self, account: &AccountName, digest: &Digest) -> Result<Holding> {
        Ok(self.get(&holding_key(account, digest))?.unwrap_or_default())
    }

    /// One for each of `accounts`.
    pub fn holdings_of_blob(&self, accounts: &Accounts, digest: &Digest) -> Result<Vec<Holding>> {
        accounts.iter().map(|(account, _)| self.holding(account, digest)).collect()
    }

    /// The next few of an account's holdings, ascending. Empty at the end.
    pub fn holdings_after(
        &self,
        account: &AccountName,
        after: Option<&Digest>,
    ) -> Result<Vec<(Digest, Holding)>> {
        let from = after.map(|digest| [&digest.as_bytes()[..], &[0]].concat()).unwrap_or_default();
        let keyed = |(key, holding): (Vec<u8>, Holding)| {
            let bytes = key.try_into().map_err(|_| self.rows.condemn("a holding's key is no digest"))?;
            Ok((Digest::from_bytes(bytes), holding))
        };
        self.scan(&holdings_prefix(account), &from, ROWS_PER_SCAN)?.into_iter().map(keyed).collect()
    }

    pub fn for_each_holding(
        &self,
        account: &AccountName,
        mut visit: impl FnMut(Digest, Holding) -> Result<()>,
    ) -> Result<()> {
        let mut after = None;
        loop {
            let rows = self.holdings_after(account, after.as_ref())?;
            let Some((last, _)) = rows.last() else { return Ok(()) };
            after = Some(*last);
            rows.into_iter().try_for_each(|(digest, holding)| visit(digest, holding))?;
        }
    }

    /// When the blob was moved to the trash, in Unix seconds, if nobody has held it since.
    pub fn trashed_at(&self, digest: &Digest) -> Result<Option<i64>> {
        self.get(&trash_key(digest))
    }

    pub(crate) fn claim(&self, number: u64) -> Result<Option<Claim>> {
        self.get(&claim_key(number))
    }

    /// Reasons to think that someone holds more than the view shows. Any of them stops collection.
    pub fn doubts(&self, accounts: &Accounts) -> Result<Vec<String>> {
        let damage = self.progress()?.first_damage;
        let mut doubts = Vec::from_iter(damage.map(|damage| format!("{damage}, so a claim may be lost")));
        for (account, state) in accounts {
            for (repository, _) in state.pins().filter(|(_, pin)| !pin.applied) {
                doubts.push(format!("{}: {}", lost_pin(account, repository), remedy(repository)));
            }
        }
        for owner @ Owner { account, repository } in &self.journal.owners_of_lists()? {
            if !accounts.iter().any(|(name, state)| name == account && state.pin_of(repository).is_some()) {
                let (folder, remedy) = (owner.folder(), remedy(repository));
                doubts.push(format!("pins/{folder} holds a pin that the ledger does not name: {remedy}"));
            }
        }
        Ok(doubts)
    }
}

pub fn lost_pin(account: &AccountName, repository: &RepositoryId) -> String {
    format!("the pin of repository `{repository}` in account `{account}` is missing or damaged")
}

fn remedy(repository: &RepositoryId) -> String {
    let retire = format!("`basemint store release --all --repository {repository}`");
    match repository.is_unknown() {
        true => format!("pin in each of the account's repositories, and then run {retire}"),
        false => format!("pin it again, or give it up with {retire}"),
    }
}

#[cfg(test)]
mod tests {
    use basemint_proto::Verb;

    use super::*;
    use crate::codec::encode;

    /// If this fails, change `LAYOUT` too.
    #[test]
    fn the_layout_is_unchanged() {
        let (at, who, usage) = (jiff::Timestamp::UNIX_EPOCH, String::from("w"), Tally { blobs: 1, bytes: 2 });
        let (account, repository, sum) =
            (AccountName::default(), RepositoryId::unknown(), Digest::from_bytes([0; 32]));
        let (time, zeros) = ("\x141970-01-01T00:00:00Z", "0".repeat(64));

        let claim = Claim {
            at,
            account: account.clone(),
            who: who.clone(),
            verb: Verb::Mint,
            repository,
            commit: None,
            run: None,
        };
        let mark = Some(Mark { piece: 9, within: 4, sum });
        let progress = Progress {
            mark,
            lines: 2,
            last_claim: Some((3, claim)),
            first_damage: None,
            last_unread_pin: None,
        };
        let expected =
            format!("\x01\x09\x04\x40{zeros}\x02\x01\x03{time}\x07default\x01w\0\x07unknown\0\0\0\0");
        assert_eq!(encode(&progress), expected.as_bytes());

        let summary = PinSummary { at, who: who.clone(), blobs: 3, policy: None };
        let mint = MintSummary { at, account, who, commit: None, run: None, added: usage };
        let pin = Some(Pin { summary, lists: vec![sum], applied: true });
        let expected = format!(
            "\x01\x02\x01\x07unknown\x01\x02\x01{time}\x01w\x03\0\x01\x40{zeros}\x01\x01{time}\x07default\x01w\0\0\x01\x02"
        );
        let repositories = [(RepositoryId::unknown(), RepositoryState { usage, pin })].into();
        assert_eq!(
            encode(&AccountState { usage, repositories, recent_mints: vec![mint] }),
            expected.as_bytes()
        );
    }
}
