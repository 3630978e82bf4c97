import type { JobContext } from '../context.js';
import { HumanPredictor } from './human/bot.js';
import { HumanModel } from './human/model.js';
import { isHumanModel } from './human/record.js';
import { Model } from './model/model.js';
import { readOnnxFile } from './model/onnx-file.js';
import type { Predictor } from './predictor.js';

/** A built-in model or an ONNX file, of either kind. `workers` is the most threads or engines. */
export async function openModel(name: string, workers: number | undefined, context: JobContext): Promise<Predictor> {
  const file = await readOnnxFile(name);
  return isHumanModel(file)
    ? new HumanPredictor(await HumanModel.open(file, workers, context))
    : Model.open(file, workers, context);
}
