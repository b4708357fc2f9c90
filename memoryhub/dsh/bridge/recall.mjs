// Appends the hub's recall to a step. It is logged with the session, so later requests begin the same.

import { randomUUID } from 'node:crypto'

import { conversationOf, textOf } from './conversation.mjs'
import { describe, RECALL, Refusal } from './hub.mjs'
import { confirmSection, NONE } from './section.mjs'
import { clip, MESSAGE_CHARS } from './text.mjs'

// DSH fails the turn on the kind 'plugin', and loads a session with any other whether or not we are there.
const KIND = 'memoryhub'

export function appendRecall(ctx, hub, tell) {
  // The message that a session is still owed an answer to. An empty one asks for notices alone.
  const owed = new WeakMap()
  const afterTool = new WeakSet()
  let told = false

  ctx.on('session/event', (session, { type }) => {
    if (type === 'tool/result') afterTool.add(session)
    if (type === 'step/start' || type === 'turn/end') afterTool.delete(session)
    if (type === 'turn/end') owed.delete(session)
    // Notices may have gone with the old messages, and a long turn cannot wait for the next.
    if (type === 'compaction/summary' && !owed.has(session)) owed.set(session, '')
  })

  ctx.on('agent/pre-step', async ({ agent, messages, signal }, next) => {
    const decision = await next()
    if (decision.kind !== 'enter') return decision
    try {
      const recalled = await recallFor(agent, messages, decision, signal)
      return recalled ? { ...decision, messages: [...decision.messages, recalled] } : decision
    } catch (error) {
      warn(agent, error)
      return decision
    }
  })

  async function recallFor(agent, claimed, decision, signal) {
    const { session } = agent
    const said = claimed.filter((message) => message.source.kind === 'user')
    if (said.length) owed.set(session, clip(said.map(textOf).join('\n\n'), MESSAGE_CHARS))
    // With nothing else to send DSH would end the turn here, and our message would prolong it.
    if (!owed.has(session) || !(decision.messages.length || afterTool.has(session))) return undefined

    const conversation = conversationOf(session)
    const { place, turn, section } = conversation
    const fields = { ...place, turn, message: owed.get(session), shown: shown(session), section: section?.id ?? NONE }
    const answer = await hub.callInTurn('POST', '/recall', fields, RECALL, conversation, signal)
    conversation.waited = 0
    if (!answer) {
      if (hub.connection && hub.trouble && !signal.aborted) warn(agent, hub.trouble)
      return undefined
    }
    owed.delete(session)
    confirmSection(conversation)
    hub.trouble = undefined
    told = false
    if (!answer.text) return undefined
    return {
      id: randomUUID(),
      role: 'user',
      content: [{ type: 'text', text: answer.text }],
      source: { kind: KIND, form: 'notice', summary: answer.summary, recall: answer.id },
    }
  }

  function warn(agent, error) {
    if (told) return
    told = true
    const advice = hub.starting ? 'It is being started.' : '`memoryhub doctor` says how to fix it.'
    tell(agent, `${describe(error)} ${error instanceof Refusal ? '' : `${advice} `}DSH goes on without recall.`)
  }
}

/** The recalls that are still in the model's context, which DSH knows across compaction, resume and forks. */
function shown(session) {
  return session.deriveMessages().flatMap(({ source }) => (source?.kind === KIND && source.recall) || [])
}
