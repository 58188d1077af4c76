// Which samples have which label. A label is a key with one value, or with none.

/** @import { Profile } from './schema.js' */

/** The label of the samples that lack `key`. @param {Profile} profile @param {number} key */
export function absenceOf({ labels }, key) {
  return labels.key.length - labels.keys.length + key;
}

/** By set of labels: the one that it has for `key`. @param {Profile} profile @param {number} key */
export function labelsOfSets(profile, key) {
  const { labels } = profile;
  return labels.sets.map((set) => set.find((label) => labels.key[label] === key) ?? absenceOf(profile, key));
}

/**
 * By set of labels: whether it has, for each key among the chosen labels, one of them.
 * @param {Profile} profile @param {readonly number[]} chosen
 */
export function passingSets(profile, chosen) {
  const { key, sets } = profile.labels;
  const wanted = new Set(chosen);
  const passes = new Uint8Array(sets.length).fill(1);
  for (const chosenKey of new Set(chosen.map((label) => key[label]))) {
    labelsOfSets(profile, chosenKey).forEach((label, set) => (passes[set] &= Number(wanted.has(label))));
  }
  return passes;
}
