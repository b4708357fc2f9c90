// DSH's Python wheel nests one package where its web UI cannot find it.

import { registerHooks } from 'node:module'

const PICKER = '@deepseek-ai/dsh-host-directory-picker'
const NESTED = `file:///snapshot/node/node_modules/@deepseek-ai/dsh/node_modules/${PICKER}-browse/node_modules`

registerHooks({
  resolve: (name, context, next) =>
    name === PICKER
      ? { url: `${NESTED}/${PICKER}/lib/index.js`, format: 'module', shortCircuit: true }
      : next(name, context),
})

export async function apply(ctx) {
  await ctx.get('loader').create({ name: '@deepseek-ai/dsh-api-workspace-controller' })
}
