-- Format 2. A `label`, `predicted` or `suggested` is a JSON list of class ids.
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A class that is gone stays, so that labels, models and the history need no rewriting.
CREATE TABLE classes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    description TEXT NOT NULL DEFAULT '',
    parent TEXT NOT NULL DEFAULT '',
    catch REAL,
    formerly TEXT NOT NULL DEFAULT '[]',
    became INTEGER -- The class that it was merged into, or 0 if it was deleted.
);
CREATE TABLE rules (
    id INTEGER PRIMARY KEY,
    contains TEXT NOT NULL,
    unless TEXT NOT NULL,
    class INTEGER
);

-- `reading` is null until the file's rows are in. A month's file was labelled by `model`.
CREATE TABLE files (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    is_month INTEGER NOT NULL,
    preview TEXT,
    reading TEXT,
    model INTEGER,
    notes TEXT NOT NULL DEFAULT '[]',
    reasons TEXT NOT NULL DEFAULT '[]'
);
CREATE TABLE rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL,
    text TEXT NOT NULL,
    normalised TEXT NOT NULL,
    time TEXT,
    label TEXT,
    origin TEXT, -- file, random or chosen. A chosen row teaches, but counts in no score.
    revision INTEGER NOT NULL DEFAULT 0,
    lot REAL, -- Rows are drawn at random in this order. It is null once drawn, or never to be.
    learnt_by INTEGER, -- The first model that had its label.
    predicted TEXT,
    confidence REAL,
    review INTEGER,
    reason INTEGER,
    spot_check INTEGER,
    group_name TEXT -- Rows that share one, such as a patient's, stay on one side of every split.
);
CREATE INDEX rows_by_lot ON rows (lot) WHERE lot IS NOT NULL;
CREATE INDEX rows_by_file ON rows (file, label, origin, review, spot_check);

-- The rows that wait for a person: list 0 is to label, -1 to mend, and any other a month's file.
CREATE TABLE queue (
    list INTEGER NOT NULL,
    row INTEGER NOT NULL,
    turn REAL NOT NULL,
    is_random INTEGER NOT NULL DEFAULT 0,
    suggested TEXT,
    phrases TEXT NOT NULL DEFAULT '[]',
    state TEXT NOT NULL DEFAULT 'waiting', -- Or done, or skipped.
    PRIMARY KEY (list, row)
);
CREATE INDEX queue_in_turn ON queue (list, state, turn);

-- What each action replaced, for undoing it.
CREATE TABLE history (
    action INTEGER NOT NULL,
    row INTEGER NOT NULL,
    list INTEGER,
    label TEXT,
    origin TEXT,
    revision INTEGER NOT NULL,
    PRIMARY KEY (action, row)
) WITHOUT ROWID;

CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    made TEXT NOT NULL,
    classes TEXT NOT NULL,
    result TEXT NOT NULL
);
PRAGMA user_version = 2;
