// Where a session is, as the hub wants to hear it. A team's hub cannot look at this disk.
// These are the facts that memories/places/git.py reads, cut down to what may leave. The hub says what they mean.

import { closeSync, existsSync, openSync, readFileSync, readSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'

const LOG_BYTES = 8192
const LATEST_ENTRIES = 15
// A reflog's commit, time and action, without names, addresses or messages.
const REFLOG_LINE = /^[0-9a-f]+ ([0-9a-f]{40,64}) [^\t\n]*> (\d{1,20}) \S+\t?([a-z]{0,20}(?: \([a-z]{1,20}\))?)/gm

export function placeOf({ header }) {
  return {
    session: header.id,
    created_at: header.createdAt,
    parent: header.parentSession ?? '',
    subagent: header.origin === 'subagent',
    ...folderFacts(header.cwd),
  }
}

/** The folder above this one that is the top of the place's project, be it by a link or in another worktree. */
export function rootOf(folder, place) {
  for (let top = folder; dirname(top) !== top; top = dirname(top)) {
    if (!existsSync(top) || (place.git_root && !existsSync(join(top, '.git')))) continue
    const { cwd, git_main: main } = folderFacts(top)
    if (place.git_root ? main === place.git_main : cwd === place.cwd) return top
  }
  return undefined
}

// Reading git's files is quicker than running git, which may not be installed.
function folderFacts(folder = '') {
  try {
    const cwd = folder && realpathSync.native(folder)
    for (let root = cwd; root; root = dirname(root) === root ? '' : dirname(root)) {
      if (existsSync(join(root, '.git'))) return { cwd, git_root: root, ...repositoryFacts(root) }
    }
    return { cwd, git_root: '' }
  } catch {
    return { cwd: folder }
  }
}

function repositoryFacts(root) {
  let main = root
  let worktree = ''
  let common = join(root, '.git')
  if (statSync(common).isFile()) {
    common = resolve(root, read(common).replace(/^gitdir:\s*/, ''))
    const shared = read(join(common, 'commondir'))
    if (shared) {
      worktree = `/${basename(common)}`
      common = realpathSync.native(resolve(common, shared))
      main = basename(common) === '.git' ? dirname(common) : common
    }
  }
  const stamp = stampOf(join(common, 'description'))
  return {
    git_main: main,
    git_remote: withoutCredentials(remoteUrl(read(join(common, 'config')))),
    git_stamp: stamp && stamp + worktree,
    git_log: logOf(join(common, 'logs', 'HEAD')),
  }
}

function stampOf(path) {
  const status = fileStatus(path)
  return status ? `${status.ino}-${process.platform === 'win32' ? status.birthtimeNs : status.ctimeNs}` : ''
}

function logOf(path) {
  const size = Number(fileStatus(path)?.size ?? 0)
  if (!size) return ''
  const first = part(path, 0).split('\n', 1)[0]
  const text = `${first}\n${part(path, Math.max(first.length, size - LOG_BYTES))}`
  const entries = [...text.matchAll(REFLOG_LINE)].map((found) => found.slice(1).join(' '))
  return [...entries.slice(0, 1), ...entries.slice(1).slice(-LATEST_ENTRIES)].join('\n')
}

/** That of `origin`, or else of the first remote. */
function remoteUrl(config) {
  const urls = new Map()
  let remote
  for (const line of config.split('\n').map((each) => each.trim())) {
    if (line.startsWith('[')) remote = line.match(/^\[remote "([^"]*)"\]/i)?.[1]
    const value = remote && line.match(/^url\s*=\s*(.*)/i)?.[1]
    if (value && !urls.has(remote)) urls.set(remote, value.split(/\s[#;]/)[0].trim())
  }
  const url = urls.get('origin') ?? [...urls.values()][0] ?? ''
  return url.replace(/^"|"$/g, '').replaceAll('\\\\', '\\')
}

function withoutCredentials(url) {
  if (url.includes('://')) return url.replace(/:\/\/[^/]*@/, '://').split(/[?#]/)[0]
  return url.replace(/^[^/\\]*@(?=[^/\\]+:)/, '')
}

function read(path) {
  return fileStatus(path) ? readFileSync(path, 'utf8').trim() : ''
}

function part(path, position) {
  const buffer = Buffer.alloc(LOG_BYTES)
  const file = openSync(path)
  try {
    return buffer.toString('latin1', 0, readSync(file, buffer, 0, LOG_BYTES, position))
  } finally {
    closeSync(file)
  }
}

/** Undefined for anything but a regular file: reading a pipe would never end. */
function fileStatus(path) {
  const status = statSync(path, { bigint: true, throwIfNoEntry: false })
  return status?.isFile() ? status : undefined
}
