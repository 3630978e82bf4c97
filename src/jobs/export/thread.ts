// A thread of `export`: checks each row, turns its moves into ids, and copies the columns that stay.

import { rowFaults } from '../../dataset/check-row.js';
import { RowReader } from '../../dataset/row-vectors.js';
import { serveScan } from '../../dataset/scan-thread.js';
import { columnsOf, ROW_COLUMNS, ROW_FIELDS } from '../../dataset/schema.js';
import { InputError, must } from '../../errors.js';
import type { Column } from '../../io/columns.js';
import type { Written } from '../../io/durable.js';
import { encodeVectors, type VectorBatch, vectorBatch } from '../../io/parquet-write.js';
import { vectorOf } from '../../io/vector-build.js';
import { Vocabulary, type VocabularyName } from '../../players/vocabulary.js';
import type { Recipe } from '../../recipe/recipe.js';
import { type LockedFolder, writeLocked } from '../../store/folder.js';
import { SCHEMA_VERSION } from '../../store/manifest.js';
import { EXPORT_FIELDS, type IdFields, idFields, isPassedOn } from './row.js';

export interface ExportScan {
  settings: { recipe: Recipe; vocab: VocabularyName; locked: LockedFolder };
  shard: undefined;
  finding: VectorBatch;
  target: { path: string; extraColumns: Column[] };
  written: Written;
}

const OWN_COLUMNS = columnsOf(EXPORT_FIELDS);

serveScan<ExportScan>(({ recipe, vocab, locked }) => {
  const vocabulary = new Vocabulary(vocab);
  return {
    work({ path, length, columns }) {
      const reader = new RowReader(columns);
      const rows: IdFields[] = [];
      for (let at = 0; at < length; at++) {
        const row = reader.row(at);
        // A wrong row is much harder to find once its moves are ids.
        const [fault] = rowFaults(row, recipe);
        if (fault) throw new InputError(`${path}, row ${row.plan_index}: ${fault}. Run \`gen-policy verify\`.`);
        rows.push(idFields(row, vocabulary, recipe.chess960));
      }
      const own = OWN_COLUMNS.map(({ name, type }) =>
        Object.hasOwn(ROW_FIELDS, name)
          ? must(columns.get(name))
          : vectorOf(
              type,
              rows.map((row) => row[name as keyof IdFields]),
            ),
      );
      const extras = [...columns].slice(ROW_COLUMNS.length).filter(([name]) => isPassedOn({ name }));
      return vectorBatch([...own, ...extras.map(([, vector]) => vector)]);
    },
    write({ path, extraColumns }, batches) {
      const columns = [...OWN_COLUMNS, ...extraColumns.filter(isPassedOn)];
      const metadata = { schema_version: SCHEMA_VERSION, vocabulary: vocab };
      return writeLocked(locked, path, encodeVectors({ columns, metadata }, batches));
    },
  };
});
