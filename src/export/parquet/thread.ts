// A thread of `export`: checks each row, turns its moves into ids, and copies the columns that stay.

import { rowFaults } from '../../dataset/check-row.js';
import { withNamedExtras } from '../../dataset/row.js';
import { RowReader } from '../../dataset/row-vectors.js';
import { serveScan } from '../../dataset/scan-thread.js';
import { columnsOf, ROW_COLUMNS, ROW_FIELDS } from '../../dataset/schema.js';
import { InputError, must } from '../../errors.js';
import type { Cell, Column } from '../../io/columns.js';
import type { Written } from '../../io/durable.js';
import { encodeVectors, type VectorBatch, vectorBatch } from '../../io/parquet-write.js';
import { vectorOf } from '../../io/vector-build.js';
import { Vocabulary, type VocabularyName } from '../../players/vocabulary.js';
import type { Recipe } from '../../recipe/recipe.js';
import { type LockedFolder, writeLocked } from '../../store/folder.js';
import { type ExportAddition, SCHEMA_VERSION } from '../../store/manifest.js';
import { exportedCells, fieldsWith } from './row.js';

export interface ExportScan {
  settings: { recipe: Recipe; vocab: VocabularyName; additions: ExportAddition[]; locked: LockedFolder };
  shard: undefined;
  result: VectorBatch;
  target: { path: string; extraColumns: Column[] };
  written: Written;
}

serveScan<ExportScan>(({ recipe, vocab, additions, locked }) => {
  const exporting = { recipe, vocabulary: new Vocabulary(vocab) };
  const fields = fieldsWith(additions);
  const ownColumns = columnsOf(fields);
  const isPassedOn = ({ name }: { name: string }): boolean => !Object.hasOwn(fields, name);
  return {
    work({ path, length, columns }) {
      const reader = new RowReader(columns);
      const extras = [...columns].slice(ROW_COLUMNS.length).map(([name, vector]) => ({ name, vector }));
      const rows: Record<string, Cell>[] = [];
      for (let at = 0; at < length; at++) {
        const row = reader.row(at);
        // A wrong row is much harder to find once its moves are ids.
        const [fault] = rowFaults(row, recipe);
        if (fault) throw new InputError(`${path}, row ${row.plan_index}: ${fault}. Run \`gen-policy verify\`.`);
        const cells = exportedCells(withNamedExtras(row, extras), additions, exporting);
        if (!cells.ok) throw new InputError(`${path}, row ${row.plan_index}: ${cells.reason}.`);
        rows.push(cells.value);
      }
      const own = ownColumns.map(({ name, type }) =>
        Object.hasOwn(ROW_FIELDS, name)
          ? must(columns.get(name))
          : vectorOf(
              type,
              rows.map((row) => row[name] ?? null),
            ),
      );
      return vectorBatch([...own, ...extras.filter(isPassedOn).map(({ vector }) => vector)]);
    },
    write({ path, extraColumns }, batches) {
      const columns = [...ownColumns, ...extraColumns.filter(isPassedOn)];
      const metadata = { schema_version: SCHEMA_VERSION, vocabulary: vocab };
      return writeLocked(locked, path, encodeVectors({ columns, metadata }, batches));
    },
  };
});
