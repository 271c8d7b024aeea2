-- +goose Up
-- One row for each target of a kept scan, and for each scan that the console was asked for.
CREATE TABLE scans (
    id         TEXT PRIMARY KEY,
    state      TEXT NOT NULL CHECK (state IN ('queued', 'running', 'done', 'failed')),
    target     BYTEA NOT NULL,
    created_at BIGINT NOT NULL,

    -- What a queued scan was asked to do, as JSON. It holds no credential and no pasted text.
    request    BYTEA,
    -- How often the scan was begun and not given back, and the phases of the last try, as JSON.
    starts     INTEGER NOT NULL DEFAULT 0,
    phases     BYTEA,
    -- Why a failed scan has no result.
    failure    BYTEA,

    -- The rest is null until the scan is done.
    -- A digest of what stays the same of the target from scan to scan.
    subject    TEXT,
    -- The row's place among those of its subject, from 1.
    number     INTEGER,
    scanned_at BIGINT,
    -- Whether every server was wholly listed, which makes the row fit to be a baseline.
    listed     BOOLEAN,
    -- The grades and counts that lists and badges need, as JSON.
    summary    BYTEA,
    -- The result for this target alone, as JSON in gzip.
    result     BYTEA,
    UNIQUE (subject, number)
);
CREATE INDEX scans_by_age ON scans (created_at);
CREATE INDEX scans_by_state ON scans (state);

-- What a maintainer answered to a finding. It follows the finding into later scans of the subject.
CREATE TABLE replies (
    id         TEXT PRIMARY KEY,
    scan       TEXT NOT NULL REFERENCES scans (id) ON DELETE CASCADE,
    subject    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- The finding's rule, server and tool, the author and the text, as JSON.
    body       BYTEA NOT NULL
);
CREATE INDEX replies_by_subject ON replies (subject, created_at);

-- +goose Down
DROP TABLE replies;
DROP TABLE scans;
