"""Finding the operator's store, and checking its journal against what was signed."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from securesystemslib.signer import Key
from sqlalchemy import select
from sqlalchemy.exc import DBAPIError

from github_app.audit.trail import BadInput
from github_app.settings import Settings, load_settings
from ledger import journal
from ledger.audit import SigningKey
from ledger.store import Store
from policies.evidence.signing import read_seal
from policies.evidence.statement import JournalHead


@contextmanager
def existing_store(settings: Settings | None = None) -> Iterator[Store]:
    """Never makes or migrates one: an empty store would pass for a clean one."""
    with closing(Store((settings or load_settings()).store_url)) as store:
        if not _exists(store):
            raise BadInput(
                f"The App has no database at {store.url.database}. Run this where the App runs,"
                " or set FOUREYES_DATA_DIR or FOUREYES_DATABASE_URL."
            )
        try:
            yield store
        except DBAPIError as error:
            raise BadInput(
                f"Cannot use the App's database: {str(error.orig).strip()}\n"
                "Check FOUREYES_DATA_DIR or FOUREYES_DATABASE_URL."
            ) from None


def is_at_hand(settings: Settings, keys: Sequence[Key]) -> bool:
    """One that was named is. One in the default place may be another installation's."""
    if settings.database_url:
        return True
    with closing(Store(settings.store_url)) as store:
        if not _exists(store):
            return False
    if settings.data_dir != Settings.model_construct().data_dir.expanduser().absolute():
        return True
    with existing_store(settings) as store, store.read() as db:
        return not {key.keyid for key in keys}.isdisjoint(db.scalars(select(SigningKey.keyid)))


def journal_faults(
    store: Store, keys: Sequence[Key], heads: Collection[JournalHead], keyids: Collection[str]
) -> tuple[int, list[str]]:
    """The number of entries, and what is wrong. `keyids` are known to have signed from here."""
    faults, signed = [], set(heads)
    with store.read() as db:
        seals = {row.keyid: row.seal for row in db.scalars(select(SigningKey))}
        for key in keys:
            if head := read_seal(seals.get(key.keyid, b""), key):
                signed.add(head)
            elif key.keyid in seals or key.keyid in keyids:
                faults.append(f"The journal's seal by key {key.keyid[:12]} is changed or gone.")
        faults += journal.verify(db, [journal.ChainEnd(head.seq, head.hash) for head in signed])
        return journal.head(db).seq, faults


def _exists(store: Store) -> bool:
    return not store.is_sqlite or Path(store.url.database or "").is_file()
