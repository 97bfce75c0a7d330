-- The tables are made afresh from the schema, so that a migrated project is like a new one. The
-- store then places each class under its parent, which was a name, and drops `old_classes`.
DROP INDEX rows_by_lot;
DROP INDEX rows_by_file;
DROP INDEX queue_in_turn;
ALTER TABLE settings RENAME TO old_settings;
ALTER TABLE classes RENAME TO old_classes;
ALTER TABLE rules RENAME TO old_rules;
ALTER TABLE files RENAME TO old_files;
ALTER TABLE rows RENAME TO old_rows;
ALTER TABLE queue RENAME TO old_queue;
ALTER TABLE history RENAME TO old_history;
ALTER TABLE models RENAME TO old_models;

{schema}

INSERT INTO sqlite_sequence SELECT substr(name, 5), seq FROM sqlite_sequence;
INSERT INTO settings SELECT * FROM old_settings;
INSERT INTO rules SELECT * FROM old_rules;
INSERT INTO queue SELECT * FROM old_queue;
INSERT INTO models SELECT * FROM old_models;
INSERT INTO classes (id, name, description, catch, formerly, became)
SELECT id, name, description, catch, formerly, became FROM old_classes;
INSERT INTO files (id, name, is_month, preview, reading, model, notes, reasons)
SELECT * FROM old_files;

-- A row has been revised only if a person labelled or skipped it.
INSERT INTO rows (
    id, file, text, normalised, time, group_name, label, labelled_by, sampling, revision, lot,
    learnt_by, predicted, confidence, review, reason, spot_check
)
SELECT
    id, file, text, normalise(text), time,
    group_name, label, CASE WHEN revision AND label IS NOT NULL THEN '' END,
    replace(origin, 'file', 'as found'), revision, lot,
    learnt_by, predicted, confidence, review, reason, spot_check
FROM old_rows;

-- Format 2 did not say whether an action labelled or skipped, nor when.
INSERT INTO actions (id, kind, list) SELECT action, 'answer', list FROM old_history GROUP BY action;
INSERT INTO history
SELECT
    action, row, label, CASE WHEN revision AND label IS NOT NULL THEN '' END,
    replace(origin, 'file', 'as found'), NULL
FROM old_history;

DROP TABLE old_settings;
DROP TABLE old_rules;
DROP TABLE old_files;
DROP TABLE old_rows;
DROP TABLE old_queue;
DROP TABLE old_history;
DROP TABLE old_models;
