import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { ROOT } from './index.js';

export const PYTHON = process.env.PYTHON ?? 'python3';
const FIND = 'from importlib.util import find_spec as f; assert f("torch") and f("onnx") and f("pyarrow")';
// A Python that was asked for by name must work.
export const canTrain = 'PYTHON' in process.env || spawnSync(PYTHON, ['-c', FIND]).status === 0;
if (!canTrain)
  process.stderr.write(
    'Skipping the tests of training: python3 lacks torch, onnx or pyarrow. Set PYTHON to one that has them.\n',
  );

export const PYTHON_ENV = { PYTHONPATH: join(ROOT, 'python'), OMP_NUM_THREADS: '1' };
