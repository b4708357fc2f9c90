// What the bridge knows about each open session.

import { placeOf } from './place.mjs'

const conversations = new WeakMap()

export function conversationOf(session) {
  if (!conversations.has(session)) conversations.set(session, new Conversation(session))
  return conversations.get(session)
}

export function textOf(message) {
  const blocks = message.content.filter((block) => block.type === 'text')
  return blocks.map((block) => block.text).join('\n')
}

class Conversation {
  #session
  #place
  // The system-prompt text that the model has: {id, text, standIn}.
  section
  // Whether the hub's next section is the one that any new conversation in this folder would get.
  typical = false
  // DSH's number for the turn under way.
  turn
  // Whether the hub wants this turn. Undefined when it could not be asked.
  capture
  // Milliseconds that the step under way has waited for the hub.
  waited = 0

  constructor(session) {
    this.#session = session
  }

  /** Looked up once a turn, because a turn may run `git init`. */
  get place() {
    return (this.#place ??= placeOf(this.#session))
  }

  beginTurn(number) {
    this.turn = number
    this.waited = 0
    this.#place = this.capture = undefined
  }
}
