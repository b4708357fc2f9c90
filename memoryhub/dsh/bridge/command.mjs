// The /memory command. What it prints is for the user and never reaches the model.

import { conversationOf } from './conversation.mjs'
import { describe, TEXT } from './hub.mjs'
import { runCommand } from './local.mjs'

const USAGE = 'Use /memory, /memory open or /memory project NAME.'
const TIMEOUT_MS = 5_000

/** Returns a function that tells the user something. */
export function addCommand(ctx, hub) {
  let announcement

  ctx.inject(['commands'], (scope) => {
    scope.commands.register({
      name: 'memory',
      description: 'Show what MemoryHub knows here, open it, or choose the project',
      input: { hint: '[open | project NAME]' },
      async handler({ agent, rawInput }) {
        if (announcement) return { kind: 'error', text: announcement }
        try {
          return await run(rawInput.trim(), conversationOf(agent.session), hub)
        } catch (error) {
          return { kind: 'error', text: describe(error) }
        }
      },
    })
  })

  return function tell(agent, text) {
    console.error(text)
    // A command's result is the one thing that DSH's window shows and its model does not see.
    announcement = text
    const show = async () => ctx.get('commands')?.execute(agent, '/memory', [], new AbortController().signal)
    show()
      .catch(() => {})
      .finally(() => (announcement = undefined))
  }
}

async function run(input, conversation, hub) {
  const { place } = conversation
  const ask = async (method, path, fields) => {
    const { text } = await hub.call(method, path, fields, TEXT, { timeoutMs: TIMEOUT_MS })
    return { kind: 'success', text }
  }
  const name = input.match(/^project\s+(.+)/s)?.[1]
  if (name) {
    conversation.typical = false
    return ask('PUT', '/conversation/workspace', { ...place, name })
  }
  if (input === 'open' && hub.connection) return open(hub.connection)
  if (input === '' || input === 'open') return ask('GET', '/conversation', place)
  return { kind: 'error', text: USAGE }
}

// The sign-in link is never printed: the result is logged with the session, which the agent can read.
async function open({ local, url, profile }) {
  if (!local) return { kind: 'success', text: `Open ${url} in your browser.` }
  // The profile may have been renamed since `connect`.
  if ((await runCommand(local, 'open', '--profile', profile)) || (await runCommand(local, 'open'))) {
    return { kind: 'success', text: 'MemoryHub is opening in your browser. If not, run `memoryhub open`.' }
  }
  return { kind: 'error', text: 'MemoryHub could not be opened. Run `memoryhub open` in a terminal to see why.' }
}
