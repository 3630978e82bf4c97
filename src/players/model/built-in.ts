// The models that come with the package.

import { fileURLToPath } from 'node:url';
import { packageUrl } from '../../io/package.js';

export const BUILT_IN_MODELS = ['board', 'moves', 'human'];

/** As help and messages describe a model. */
export const MODEL_CHOICES = `${BUILT_IN_MODELS.join(', ')} or an ONNX file`;

export const SEARCH_CHOICES = `${MODEL_CHOICES}; add :N for a search of N evaluations a move`;

/** A built-in name means the same in every folder. A file of that name is given as `./board`. */
export function modelPath(name: string): string {
  return BUILT_IN_MODELS.includes(name) ? fileURLToPath(packageUrl(`models/${name}.onnx`)) : name;
}
