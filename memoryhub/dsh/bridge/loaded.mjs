// The rule files, such as AGENTS.md, that DSH has put before the model. The hub does not repeat them.

import { conversationOf, textOf } from './conversation.mjs'
import { mask } from './masking.mjs'

const HEADER = /^(?:Instructions|Additional instructions|Updated instructions) from: (.+)$|^Instructions removed: (.+)$/gm
// The hub's limits. What is left out here is at worst said twice.
const MOST_FILES = 50
const FILE_CHARS = 100_000
const ALL_CHARS = 300_000

/** The request's `loaded` field, if any file is in force. `entering` are the messages of the coming step. */
export function loaded(session, entering = []) {
  const files = new Map()
  const { instructions } = conversationOf(session)
  for (const message of [...session.deriveMessages(), ...entering]) {
    if (message.source?.kind !== 'agent-instructions') continue
    if (!instructions.has(message.id)) instructions.set(message.id, byPath(message))
    const texts = instructions.get(message.id)
    for (const { action, scope, path } of message.source.changes ?? []) {
      files.set(scope, action === 'remove' ? undefined : texts.get(path))
    }
  }
  let room = ALL_CHARS
  const fits = (text) => text && text.length <= FILE_CHARS && (room -= text.length) >= 0
  const texts = [...files.values()].filter(fits).slice(0, MOST_FILES)
  return texts.length ? { loaded: texts } : {}
}

/** Read from the message and not from the disk, since DSH may have cut a file short or left it out. */
function byPath(message) {
  const text = textOf(message).replace(/\n<\/system-reminder>/g, '')
  const paths = new Set(message.source.changes?.map(({ path }) => path))
  const headers = [...text.matchAll(HEADER)].filter((header) => paths.has(header[1] ?? header[2]))
  const bodyOf = (header, next) => mask(text.slice(header.index + header[0].length, next?.index).trim())
  return new Map(headers.map((header, place) => [header[1], bodyOf(header, headers[place + 1])]))
}
