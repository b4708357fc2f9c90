// A call of one of DSH's tools, as the hub wants to hear it.

import { dirname, resolve } from 'node:path'

import { conversationOf, textOf } from './conversation.mjs'

const EXIT_CODE = /exit code:? (-?\d+)\]\s*$/

// `writes` is for a call that changes its paths.
const DESCRIBED = {
  bash: ({ command }) => ({ command, shell: 'bash' }),
  pwsh: ({ command }) => ({ command, shell: 'powershell' }),
  terminal_send: ({ text }) => ({ command: text }),
  write: ({ file_path: path }) => ({ path, writes: true }),
  edit: ({ file_path: path }) => ({ path, writes: true }),
  str_replace_editor: ({ command, path }) => ({ path, writes: command !== 'view' }),
  read: ({ file_path: path }) => ({ path }),
  read_image: ({ file_path: path }) => ({ path }),
  grep: ({ path }) => ({ path }),
  glob: ({ path }) => ({ path }),
}

/** DSH has not checked the arguments yet, so they may be anything. */
export function callOf(ctx, { name, arguments: given, agent: { session } }) {
  const { command, path, ...rest } = described(name, given)
  const current = ctx.get('workingDirectory')?.get(session) ?? session.header.cwd ?? ''
  const workdir = resolve(current, asText(given?.workdir))
  const paths = asText(path) ? [path] : []
  const folders = [workdir, ...paths.map((each) => dirname(resolve(workdir, each)))]
  return { ...rest, command: asText(command), paths, workdir, roots: conversationOf(session).rootsOf(folders) }
}

export function isWrite({ name, arguments: given }) {
  return Boolean(described(name, given).writes)
}

/** A command that exits with an error is no error to DSH, and some tools give the code only in words. */
export function outcomeOf(result) {
  const output = textOf(result)
  const code = result.value?.exitCode ?? EXIT_CODE.exec(output.slice(-100))?.[1] ?? 0
  return { output, failed: result.isError || Number(code) !== 0 }
}

function described(name, given) {
  return Object.hasOwn(DESCRIBED, name) ? DESCRIBED[name](given ?? {}) : {}
}

function asText(value) {
  return typeof value === 'string' ? value : ''
}
