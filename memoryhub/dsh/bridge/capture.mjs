// Gathers each turn from DSH's events: the person's words, the replies and the start and end of tool results.

import { conversationOf, textOf } from './conversation.mjs'
import { generated } from './files.mjs'
import { isUninstalled } from './local.mjs'
import { Spool } from './spool.mjs'
import { lastHeardOn } from './switches.mjs'
import { clip, maskedClip, MESSAGE_CHARS } from './text.mjs'

const TOOL_RESULT_CHARS = 800
// The hub's limits for one turn.
const MOST_MESSAGES = 2000
const MOST_BYTES = 1_900_000

/** Returns what to await when DSH shuts down. */
export function captureTurns(ctx, hub) {
  const spool = new Spool(hub)
  const turns = new WeakMap()
  spool.deliver()

  ctx.on('session/event', (session, event) => {
    // A subagent's task is the model's words, and its report reaches the parent's turn anyway.
    if (session.header.origin === 'subagent') return
    if (event.type === 'turn/start') turns.set(session, new Turn(event))
    const turn = turns.get(session)
    turn?.add(event)
    if (!turn || event.type !== 'turn/end') return

    turns.delete(session)
    const { place, capture, provider } = conversationOf(session)
    const connection = hub.connection
    if (!connection || isUninstalled(connection.local) || !turn.messages.length) return
    if (!(capture ?? lastHeardOn(connection, place))) return
    // A turn that got no reply has gone to a provider all the same.
    spool.add(connection, { ...place, provider, ...turn.fields, messages: fitted(turn.messages) })
  })

  return () => spool.finish()
}

class Turn {
  messages = []
  #ownCalls = new Set()

  constructor({ time, data }) {
    this.fields = { turn: data.turn, at: time }
  }

  add({ type, data, surfaceOp = 'append' }) {
    // Anything else is compaction rewriting an earlier message.
    if (surfaceOp !== 'append') return
    if (type === 'user/message' && data.source.kind === 'user') {
      this.#say('user', data, MESSAGE_CHARS)
    } else if (type === 'assistant/message') {
      const { provider, model } = data.message.source
      Object.assign(this.fields, { provider, model })
      this.#say('assistant', data.message, MESSAGE_CHARS)
    } else if (type === 'tool/call' && generated.tools.some((tool) => tool.name === data.name)) {
      this.#ownCalls.add(data.callId)
    } else if (type === 'tool/result' && !this.#ownCalls.has(data.message.toolCallId)) {
      this.#say('tool', data.message, TOOL_RESULT_CHARS)
    }
  }

  #say(role, message, chars) {
    const text = textOf(message)
    if (text.trim()) this.messages.push({ role, text: maskedClip(text, chars) })
  }
}

/** A turn of thousands of steps gives up tool results first, then replies, and the person's words last. */
function fitted(messages) {
  const fits = (list) => list.length <= MOST_MESSAGES && Buffer.byteLength(JSON.stringify(list)) <= MOST_BYTES
  let kept = messages
  for (const role of ['tool', 'assistant']) {
    // The earlier half goes each time.
    for (let most = kept.length; most && !fits(kept); most >>= 1) {
      const latest = new Set(kept.filter((message) => message.role === role).reverse().slice(0, most >> 1))
      kept = kept.filter((message) => message.role !== role || latest.has(message))
    }
  }
  kept = kept.slice(0, MOST_MESSAGES)
  for (let chars = MESSAGE_CHARS >> 1; !fits(kept); chars >>= 1) {
    kept = kept.map(({ role, text }) => ({ role, text: clip(text, chars) }))
  }
  return kept
}
