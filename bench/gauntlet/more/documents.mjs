// Documents that are not modern HTML, or are unusually built.

const done = `<button onclick="report('done', event)">Finish</button>`;

async function finish(t) {
  await t.open();
  await t.click('Finish');
  await t.expect('done');
}

export default [
  {
    id: 'other-document-types',
    fault: 'A document that is not HTML has no body or no HTML elements, and reads as empty or as an error.',
    pages: {
      '/text': ({ send }) => send('Plain marker', { 'content-type': 'text/plain' }),
      '/json': ({ send }) => send('{"marker":"jsonvalue"}', { 'content-type': 'application/json' }),
      '/xml': ({ send }) => send('<feed><entry>Feed marker</entry></feed>', { 'content-type': 'application/xml' }),
      '/svg': ({ send }) => send('<svg xmlns="http://www.w3.org/2000/svg"><a href="/xhtml"><text x="20" y="40">Onward</text></a></svg>',
        { 'content-type': 'image/svg+xml' }),
      '/xhtml': ({ send }) => send(`<html xmlns="http://www.w3.org/1999/xhtml"><body><script src="/_oracle.js"/>
        <p><![CDATA[Section marker]]></p>${done}</body></html>`, { 'content-type': 'application/xhtml+xml' }),
    },
    async run(t) {
      for (const [path, text] of [['/text', 'Plain marker'], ['/json', 'jsonvalue'], ['/xml', 'Feed marker']]) {
        await t.open(path);
        await t.read(text);
      }
      await t.open('/svg');
      await t.click('Onward');
      await t.read('Section marker');
      await t.click('Finish');
      await t.expect('done');
    },
  },
  {
    id: 'quirks-mode-scroll',
    fault: 'Without a doctype the body stands for the viewport, and scrolling or the pointer check goes wrong.',
    pages: {
      '/': ({ send }) => send(`<script src="/_oracle.js"></script><body onscroll="$('end').hidden = false">
        <table height="2000"><tr><td>Archive</table><div id="end" hidden><iframe src="/inner"></iframe></div>`),
      '/inner': ({ send }) => send(`<script src="/_oracle.js"></script>${done}`),
    },
    async run(t) {
      await t.open();
      t.ok('click', await t.raw.click(await t.seek('Finish')));
      await t.expect('done');
    },
  },
  {
    id: 'very-deep-tree',
    fault: 'A thread nested a thousand levels deep overflows a stack or a depth limit.',
    pages: {
      '/': `<div id="top"></div><script>
        let at = $('top');
        for (let i = 0; i < 1000; i++) at = at.appendChild(document.createElement('div'));
        at.innerHTML = ${JSON.stringify(done)};
      </script>`,
    },
    run: finish,
  },
  {
    id: 'thousands-of-listeners',
    fault: 'Among thousands of plain elements with listeners, a late one cannot be clicked, or the look takes too long.',
    pages: {
      '/': `<script>for (let i = 1; i <= 5000; i++) {
        const cell = document.body.appendChild(document.createElement('div'));
        cell.textContent = i < 5000 ? 'Slot ' + i : 'Last slot';
        cell.addEventListener('click', e => report('slot ' + i, e));
      }</script>`,
    },
    async run(t) {
      await t.open();
      await t.click('Last slot');
      await t.expect('slot 5000');
    },
  },
  {
    id: 'mixed-redirect-chain',
    fault: 'A sign-in that bounces between sites by header, refresh, script and posted form is left halfway.',
    pages: {
      '/': ({ res }) => res.writeHead(302, { location: '/refresh' }).end(),
      '/refresh': '<meta http-equiv="refresh" content="0;url={{other}}/script">',
      '/script': `<script>location.replace('/post')</script>`,
      '/post': '<form method="post" action="{{origin}}/home"></form><script>onload = () => document.forms[0].submit()</script>',
      '/home': done,
    },
    run: finish,
  },
];
