// Whether the user has capture on, kept on disk so that it still holds while the hub is away.

import { existsSync } from 'node:fs'
import { join } from 'node:path'

import { fileName, remove, writeJson } from './files.mjs'

/** Notes what the hub said of the profile and of this folder, and returns whether to capture. */
export function hearSwitches(connection, place, profileOn, folderOn) {
  const [profile, folder] = markers(connection, place)
  mark(profile, profileOn)
  if (profileOn) mark(folder, folderOn)
  else remove(connection.spool_dir)
  return profileOn && folderOn
}

export function lastHeardOn(connection, place) {
  return !markers(connection, place).some((path) => existsSync(path))
}

function markers({ switches_dir: folder, key }, place) {
  return [join(folder, fileName(key)), join(folder, fileName(key, place.cwd))]
}

function mark(path, on) {
  if (on !== existsSync(path)) return
  if (on) remove(path)
  else writeJson(path, 'off')
}
