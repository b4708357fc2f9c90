// The bridge's own files. Several DSH processes, and the hub, share them.

import { createHash, randomUUID } from 'node:crypto'
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'

// The section's name and order, the tools and the credential patterns, as Python defines them.
export const generated = readJson(new URL('generated.json', import.meta.url))

/** Undefined for a file that is missing or damaged. */
export function readJson(path) {
  try {
    return JSON.parse(readFileSync(path, 'utf8'))
  } catch {
    return undefined
  }
}

/** Private to the user, and in one step. Says whether it worked: the disk may be full. */
export function writeJson(path, value) {
  const draft = `${path}.${randomUUID()}.tmp`
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 })
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600 })
    renameSync(draft, path)
    return true
  } catch {
    remove(draft)
    return false
  }
}

export function remove(path) {
  try {
    rmSync(path, { force: true, recursive: true })
  } catch {
    // Windows refuses while another process has the file open. A later call gets it.
  }
}

export function fileName(...parts) {
  return `${createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 32)}.json`
}
