import type { JobContext } from '../context.js';
import { HumanPredictor } from './human/bot.js';
import { HumanModel } from './human/model.js';
import { isHumanModel } from './human/record.js';
import { Model } from './model/model.js';
import { type OnnxFile, readOnnxFile } from './model/onnx-file.js';
import type { Predictor } from './predictor.js';

/** A built-in model or an ONNX file, of either kind. `workers` is the most threads or engines. */
export async function openModel(name: string, workers: number | undefined, context: JobContext): Promise<Predictor> {
  return startModel(await readOnnxFile(name), workers, context);
}

/** As `openModel`, for a file that has been read. */
export async function startModel(file: OnnxFile, workers: number | undefined, context: JobContext): Promise<Predictor> {
  return isHumanModel(file)
    ? new HumanPredictor(await HumanModel.open(file, workers, context))
    : Model.open(file, workers, context);
}
