// Where a session is, as the hub wants to hear it. A team's hub cannot look at this disk.

import { existsSync, readFileSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'

export function placeOf({ header }) {
  return {
    session: header.id,
    created_at: header.createdAt,
    parent: header.parentSession ?? '',
    subagent: header.origin === 'subagent',
    ...folderFacts(header.cwd),
  }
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
  let common = join(root, '.git')
  if (statSync(common).isFile()) {
    common = resolve(root, read(common).replace(/^gitdir:\s*/, ''))
    const shared = read(join(common, 'commondir'))
    if (shared) {
      common = realpathSync.native(resolve(common, shared))
      main = basename(common) === '.git' ? dirname(common) : common
    }
  }
  return { git_main: main, git_remote: withoutCredentials(remoteUrl(read(join(common, 'config')))) }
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
  return existsSync(path) ? readFileSync(path, 'utf8').trim() : ''
}
