-- +goose Up
CREATE TABLE editions (
    id         TEXT PRIMARY KEY,
    -- What a resumed run may not change, as JSON.
    plan       BYTEA NOT NULL,
    -- How workers scan, as JSON. It is null until the units are listed.
    settings   BYTEA,
    created_at BIGINT NOT NULL,
    -- When a coordinator last looked.
    watched_at BIGINT NOT NULL
);

CREATE TABLE units (
    edition     TEXT NOT NULL REFERENCES editions (id) ON DELETE CASCADE,
    number      INTEGER NOT NULL,
    -- A digest of the unit's key, by which its result in an earlier edition is found.
    subject     TEXT NOT NULL,
    state       TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'done', 'failed')),
    -- The status that the records will give a unit that is done.
    cause       TEXT NOT NULL DEFAULT '',
    reused      BOOLEAN NOT NULL DEFAULT FALSE,
    failures    INTEGER NOT NULL DEFAULT 0,
    crashes     INTEGER NOT NULL DEFAULT 0,
    finished_at BIGINT,
    last_error  BYTEA,
    task        BYTEA NOT NULL,
    PRIMARY KEY (edition, number)
);
CREATE INDEX units_by_state ON units (edition, state, finished_at);
CREATE INDEX units_by_subject ON units (subject);

-- Results are JSON in gzip. A unit has its 'own', and may bring an 'earlier' one for reuse.
CREATE TABLE unit_results (
    edition TEXT NOT NULL,
    number  INTEGER NOT NULL,
    kind    TEXT NOT NULL CHECK (kind IN ('own', 'earlier')),
    -- The version of the rules that judged it.
    rules   TEXT NOT NULL,
    body    BYTEA NOT NULL,
    PRIMARY KEY (edition, number, kind),
    FOREIGN KEY (edition, number) REFERENCES units (edition, number) ON DELETE CASCADE
);

-- +goose Down
DROP TABLE unit_results;
DROP TABLE units;
DROP TABLE editions;
