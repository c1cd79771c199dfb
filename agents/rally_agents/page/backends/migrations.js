// The versions of a game that the browser keeps. To change its record, append a migration.

const MIGRATIONS = [
  // The first version did not say when a game was last played, or whether it is over.
  (record) => ({ ...record, touched: Date.now(), isOver: false }),
];

export const VERSION = MIGRATIONS.length + 1;

export const upgraded = ({ version = 1, ...record }) => ({
  ...MIGRATIONS.slice(version - 1).reduce((older, migrate) => migrate(older), record),
  version: Math.max(version, VERSION),
});
