// The system-prompt text. Any change to it within a session costs the model's prefix cache.

import { existsSync } from 'node:fs'
import { readdir, stat } from 'node:fs/promises'
import { join } from 'node:path'

import { conversationOf } from './conversation.mjs'
import { fileName, generated, readJson, remove, writeJson } from './files.mjs'
import { GONE, SECTION, UNAUTHORIZED } from './hub.mjs'
import { hearSwitches } from './switches.mjs'

export const NONE = 'none'
const KEPT_MS = 90 * 24 * 3600 * 1000

export function injectSection(ctx, hub) {
  const { name, order } = generated.section
  const askedThisTurn = new WeakSet()
  const trials = new WeakSet()
  ctx.systemPrompt.section({ name, order, interpolate: false, text: '' })

  ctx.on('session/event', (session, { type, data }) => {
    if (type !== 'turn/start') return
    conversationOf(session).beginTurn(data.turn)
    askedThisTurn.delete(session)
  })

  ctx.on('system-prompt/assemble', async (_assembly, context, next) => {
    const { agent, signal } = context
    const assembly = await next()
    if (!agent || trials.has(context)) return assembly
    const conversation = conversationOf(agent.session)
    if (!askedThisTurn.has(agent.session)) {
      askedThisTurn.add(agent.session)
      conversation.dropsSection ??= await isDropped({ ...context }).catch(() => false)
      await refresh(conversation, hub, signal).catch((error) => (hub.trouble = error))
    }
    // DSH loads its rule files after this, and only then reads the text.
    const ours = (entry) => ({
      ...entry,
      get text() {
        conversation.draft = undefined
        return conversation.section?.text ?? ''
      },
    })
    return { ...assembly, sections: assembly.sections.map((each) => (each.name === name ? ours(each) : each)) }
  })

  /** A preset such as `minimal` replaces the whole prompt after every hook, so only a trial shows it. */
  async function isDropped(trial) {
    trials.add(trial)
    const { sections } = await ctx.systemPrompt.assemble(trial)
    return !sections.some((each) => each.name === name)
  }

  prune(hub.connection).catch(() => {})
}

/** Exchanges a section that no model has seen yet for one without what DSH's rule files say. */
export async function settleSection(conversation, files, hub, signal) {
  const { draft, section, place } = conversation
  conversation.draft = undefined
  if (!draft || !files.loaded) return
  const fresh = await hub.callInTurn('POST', '/section', { ...place, ...files }, SECTION, conversation, signal)
  // With the answer lost, the hub may hold either text, until a recall tells it which the model has.
  conversation.section = fresh ? { id: fresh.id, text: fresh.text } : { ...section, standIn: true }
  if (!fresh) return
  draft.cache.keep(conversation.section, section)
  if (draft.typical) draft.cache.keepForFolder(conversation.section)
}

/** A recall has told the hub which section the model has, so its answers can be trusted again. */
export function confirmSection(conversation) {
  const { section } = conversation
  // The hub stores nothing for a conversation that began with no section. That one stays as it is.
  if (section?.id !== NONE) conversation.section = { ...section, standIn: false }
}

async function refresh(conversation, hub, signal) {
  const connection = hub.connection
  if (!connection) {
    conversation.section = undefined
    return
  }
  const { place } = conversation
  const cache = new Cache(connection, place)
  const held = conversation.dropsSection
    ? { id: NONE, text: '', standIn: true }
    : (conversation.section ?? cache.own() ?? cache.inherited())
  const fresh = await hub.callInTurn('GET', '/section', place, SECTION, conversation, signal)
  if (signal?.aborted && !fresh) return

  let section = held
  if (!held) conversation.typical = !place.parent && conversation.turn === 1
  if (fresh) {
    conversation.capture = hearSwitches(connection, place, fresh.capture, fresh.id !== NONE)
    if (!held?.standIn) section = { id: fresh.id, text: fresh.text }
    else if (fresh.id === NONE && held.text) section = { id: NONE, text: '' }
    if (!held && fresh.text) conversation.draft = { cache, typical: conversation.typical }
    if (conversation.typical) cache.keepForFolder({ id: fresh.id, text: fresh.text })
    // Something was erased or switched off, and the folder's copy may hold it too.
    else if (held && section.text !== held.text) cache.dropForFolder()
    conversation.typical = false
  } else if (!held) {
    const cached = [UNAUTHORIZED, GONE].includes(hub.trouble?.status) ? undefined : cache.forFolder()
    section = { id: NONE, text: '', ...cached, standIn: true }
  }
  // Text that the hub has not just vouched for may have been erased, and must not return to the disk.
  const vouched = fresh && !section.standIn
  if (vouched || !section.text || !conversation.section) cache.keep(section, conversation.section)
  conversation.section = section
}

/** Sections on disk, for when the hub is not up yet. A local hub empties the folder on erasing. */
class Cache {
  constructor(connection, place) {
    this.place = place
    this.file = (...parts) => join(connection.sections_dir, fileName(connection.key, place.cwd, ...parts))
  }

  own() {
    const kept = readJson(this.file(this.place.session))
    // Session ids repeat.
    return kept?.createdAt === this.place.created_at ? intact(kept.section) : undefined
  }

  /** A fork carries its parent's history, and so must carry the same prompt. */
  inherited() {
    const { parent, subagent } = this.place
    return parent && !subagent ? intact(readJson(this.file(parent))?.section) : undefined
  }

  keep(section, before) {
    const path = this.file(this.place.session)
    if (section.text === before?.text && section.id === before.id && existsSync(path)) return
    writeJson(path, { createdAt: this.place.created_at, section })
  }

  forFolder() {
    return intact(readJson(this.file()))
  }

  keepForFolder(section) {
    writeJson(this.file(), section)
  }

  dropForFolder() {
    remove(this.file())
  }
}

function intact(section) {
  return typeof section?.id === 'string' && typeof section.text === 'string' ? section : undefined
}

async function prune({ sections_dir: folder }) {
  for (const name of await readdir(folder)) {
    const path = join(folder, name)
    if (Date.now() - (await stat(path)).mtimeMs > KEPT_MS) remove(path)
  }
}
