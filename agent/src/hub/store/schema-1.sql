-- What a kind of node charges. `facts` is the JSON whose hash is `id`, and `format` its version.
CREATE TABLE profiles (
    id       TEXT PRIMARY KEY,
    format   INTEGER NOT NULL,
    card     TEXT NOT NULL,
    capacity INTEGER NOT NULL,
    cufft    TEXT NOT NULL,
    facts    TEXT NOT NULL
) STRICT;

-- Links name profiles, and links never expire.
CREATE TRIGGER profiles_are_kept BEFORE DELETE ON profiles
BEGIN SELECT RAISE(ABORT, 'profiles are kept for ever; use gridroom admin retract'); END;
CREATE TRIGGER facts_are_fixed BEFORE UPDATE OF id, facts ON profiles
BEGIN SELECT RAISE(ABORT, 'a profile never changes'); END;

CREATE TABLE tokens (
    id         INTEGER PRIMARY KEY,
    name       TEXT NOT NULL,
    hash       BLOB NOT NULL UNIQUE,
    rights     TEXT NOT NULL,
    made_at    TEXT NOT NULL,
    revoked_at TEXT
) STRICT;
CREATE UNIQUE INDEX live_token_names ON tokens (name) WHERE revoked_at IS NULL;

-- Each time that a node gave a profile.
CREATE TABLE calibrations (
    id          INTEGER PRIMARY KEY,
    profile     TEXT NOT NULL REFERENCES profiles,
    cluster     TEXT,
    node        TEXT NOT NULL,
    measured_at TEXT NOT NULL,
    record      TEXT NOT NULL,
    token       INTEGER NOT NULL REFERENCES tokens,
    received_at TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX one_of_each_calibration ON calibrations (profile, measured_at, node, ifnull(cluster, ''));

CREATE TABLE retractions (
    profile      TEXT PRIMARY KEY REFERENCES profiles,
    reason       TEXT NOT NULL,
    retracted_at TEXT NOT NULL
) STRICT;

CREATE TABLE links (
    code     TEXT PRIMARY KEY,
    fragment TEXT NOT NULL
) STRICT;
