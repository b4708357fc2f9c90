// What the bridge knows about each open session.

import { placeOf, rootOf } from './place.mjs'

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
  #roots = new Map()
  // The system-prompt text that the model has: {id, text, standIn}.
  section
  // Whether the hub's next section is the one that any new conversation in this folder would get.
  typical = false
  // Set while DSH has yet to take a new section's text, which can therefore still change: {cache, typical}.
  draft
  // Whether DSH's preset leaves our section out of the prompt. Undefined until that has been tried.
  dropsSection
  // By the id of a message of DSH's, the rule files that it holds.
  instructions = new Map()
  // DSH's number for the turn under way.
  turn
  // The messages that the person has sent in it.
  said = 0
  // The provider that the step under way goes to.
  provider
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

  /** The tops of the repository's worktrees that these folders are in, spelt as they are. */
  rootsOf(folders) {
    for (const folder of folders) {
      if (!this.#roots.has(folder)) this.#roots.set(folder, rootOf(folder, this.place))
    }
    return folders.flatMap((folder) => this.#roots.get(folder) ?? [])
  }

  beginTurn(number) {
    this.#roots.clear()
    this.turn = number
    this.waited = this.said = 0
    this.#place = this.capture = undefined
  }
}
