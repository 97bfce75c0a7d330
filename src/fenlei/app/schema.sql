-- Format 3. A `label`, `predicted` or `suggested` is a JSON list of class ids. A note, reason or
-- verdict is a message's template and values, worded when it is shown. Formats 1 and 2 kept those
-- as sentences in each language, and a migrated project still has them so.
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL);

-- A class that is gone stays, so that labels, models and the history need no rewriting.
CREATE TABLE classes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    parent INTEGER,
    is_level INTEGER NOT NULL DEFAULT 0, -- It was only ever named as a parent.
    description TEXT NOT NULL DEFAULT '',
    catch REAL,
    formerly TEXT NOT NULL DEFAULT '[]', -- Its earlier paths.
    fields TEXT NOT NULL DEFAULT '{}', -- A codebook's other columns.
    became INTEGER -- The class that it was merged into, or 0 if it was deleted.
);
CREATE TABLE rules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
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
    reasons TEXT NOT NULL DEFAULT '[]',
    twin TEXT, -- While it is unread: the earlier file that has most of its rows.
    months TEXT NOT NULL DEFAULT '[]', -- Those of its rows, as 2025-03, in order.
    has_dates INTEGER NOT NULL DEFAULT 0, -- If not, its month is from its name or from a person.
    blank INTEGER NOT NULL DEFAULT 0 -- Its rows with no text, which are not among `rows`.
);
CREATE TABLE rows (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    file INTEGER NOT NULL,
    place TEXT, -- What the user calls the row in its file, where that is known.
    text TEXT NOT NULL,
    normalised TEXT NOT NULL, -- As rules read it.
    time TEXT, -- A month's row may have only its month.
    group_name TEXT, -- Rows that share one, such as a patient's, stay on one side of every split.
    fields TEXT, -- Other cells of the row, as a JSON object.
    label TEXT,
    labelled_by TEXT, -- Null if the label came with the file, '' for the owner, or a name.
    sampling TEXT, -- 'as found', 'random' or 'chosen'. A chosen row counts in no score.
    revision INTEGER NOT NULL DEFAULT 0,
    lot REAL, -- Rows are drawn at random in this order. It is null once drawn, or never to be.
    learnt_by INTEGER, -- The first model that had its label.
    predicted TEXT,
    confidence REAL,
    review INTEGER,
    reason INTEGER,
    spot_check INTEGER
);
CREATE INDEX rows_by_lot ON rows (lot) WHERE lot IS NOT NULL;
CREATE INDEX rows_by_file ON rows (file, label, sampling, review, spot_check, predicted);

-- Labels that are not the row's own: a language model's. Colleagues' are in the history.
CREATE TABLE annotations (
    row INTEGER NOT NULL,
    source TEXT NOT NULL,
    labelled_by TEXT NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (row, source, labelled_by)
) WITHOUT ROWID;

-- The rows that wait for a person: list 0 is to label, -1 to mend, -2 with colleagues, and any
-- other a month's file.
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

-- What was done. The `kind` is label, skip, corrections, sheet or classes. For a colleague's sheet,
-- `details` says who it is `by`. For classes, it has each changed class and rule, before and after.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    made TEXT,
    list INTEGER,
    said TEXT,
    details TEXT NOT NULL DEFAULT '{}',
    undone TEXT -- When.
);

-- Each row as it was before an action, for undoing that, and the label that it was `given`.
CREATE TABLE history (
    action INTEGER NOT NULL,
    row INTEGER NOT NULL,
    label TEXT,
    labelled_by TEXT,
    sampling TEXT,
    given TEXT,
    PRIMARY KEY (action, row)
) WITHOUT ROWID;
CREATE INDEX history_by_row ON history (row);

-- `classes` has each class's id by the model's name for it.
CREATE TABLE models (
    id INTEGER PRIMARY KEY,
    made TEXT NOT NULL,
    classes TEXT NOT NULL,
    result TEXT NOT NULL
);
PRAGMA user_version = 3;
