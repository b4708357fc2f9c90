// A DSH plugin that does what only DSH's window can: run a command, pick a folder, fork, approve a tool.

import { writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'

export const inject = ['agents', 'commands']

export function apply(ctx, { portFile }) {
  let approval
  const logs = new Map()
  ctx.on('approval/request', async (_request, next) => approval ?? next())
  ctx.on('session/event', (session, event) => logs.set(session.header.id, [...(logs.get(session.header.id) ?? []), event]))

  const actions = {
    answer_approvals: ({ outcome }) => void (approval = outcome),
    events: ({ session }) => logs.get(session),
    async command({ session, line }) {
      const signal = new AbortController().signal
      return (await ctx.commands.execute(ctx.agents.get(session), line, [], signal))?.result
    },
    create: ({ session, cwd }) => create({ sessionId: session, meta: { cwd } }),
    fork({ session, child }) {
      const { header, log } = ctx.agents.get(session).session
      const meta = { cwd: header.cwd, parentSession: header.id, isSeeded: true }
      return create({ sessionId: child, seed: [...log], inheritedEventCount: log.length, meta })
    },
  }

  // It is closed again, for the SDK to resume.
  async function create(options) {
    const agentOptions = ctx.get('agentDefaultModel').currentSelection()
    const handle = await ctx.agents.create({ ...options, agentOptions })
    await ctx.get('sessions').flush(handle.agent.session)
    await handle.dispose()
  }

  const server = createServer(async (request, response) => {
    try {
      response.end(JSON.stringify((await actions[request.url.slice(1)](await json(request))) ?? null))
    } catch (error) {
      response.writeHead(500).end(error.stack)
    }
  })
  server.listen(0, '127.0.0.1', () => writeFileSync(portFile, String(server.address().port))).unref()
  ctx.effect(() => () => server.close().closeAllConnections())
}
