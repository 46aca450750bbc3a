// Dialogs, tabs and downloads that come at awkward moments.

const next = `<button onclick="report('continued', event)">Carry on</button>`;

export default [
  {
    id: 'dialog-between-calls',
    fault: 'A dialog that a timer opens between calls hangs the next one, or its click lands once the dialog is closed.',
    restartAfter: true,
    callSeconds: 10,
    pages: { '/': `${next}<script>cue().then(() => report('stay ' + confirm('Stay signed in?')))</script>` },
    async run(t) {
      await t.open();
      const button = await t.ref('Carry on');
      t.cue();
      await t.sleep(400);
      await t.refused('clicked behind a dialog', await t.raw.click(button));
      t.assert(t.said.includes('Stay signed in?'), 'the question of the dialog was never shown');
      t.ok('dialog', await t.raw.dialog(true));
      await t.expect('stay true');
      t.ok('click', await t.raw.click(button));
      await t.expect('stay true', 'continued');
    },
  },
  {
    id: 'dialog-chain-in-frame',
    fault: 'The second of two dialogs in a row, from a cross-site frame, hangs the call that answers the first.',
    restartAfter: true,
    callSeconds: 10,
    pages: {
      '/': '<iframe src="{{other}}/inner"></iframe>',
      '/inner': `<button onclick="report('closed ' + (confirm('Close the account?') && prompt('Say why')))">Close account</button>${next}`,
    },
    async run(t) {
      await t.open();
      await t.raw.click(await t.ref('Close account'));
      await t.raw.dialog(true);
      if (!t.said.includes('Say why')) await t.raw.snapshot();
      t.assert(t.said.includes('Say why'), 'the second question was never shown');
      t.ok('dialog', await t.raw.dialog(true, 'Moving'));
      await t.click('Carry on');
      await t.expect('closed Moving', 'continued');
    },
  },
  {
    id: 'dialog-on-blur',
    fault: 'A field that checks itself on leaving raises an alert, and the text for the next field is lost or goes in twice.',
    restartAfter: true,
    callSeconds: 10,
    pages: {
      '/': `<input id="age" aria-label="Age" onchange="alert('Please check the age')"> <input id="town" aria-label="Town">
        <button onclick="report($('age').value + '|' + $('town').value)">Save</button>`,
    },
    async run(t) {
      await t.open();
      await t.type('Age', '104');
      const answer = await t.raw.type(await t.ref('Town'), 'Leeds');
      t.assert(t.said.includes('Please check the age'), 'the alert was not shown');
      t.ok('dialog', await t.raw.dialog(true));
      if (answer.isError) await t.type('Town', 'Leeds');
      await t.click('Save');
      await t.expect('104|Leeds');
    },
  },
  {
    id: 'dialog-in-popup',
    fault: 'An alert in a new tab that shares the process blocks the opener, and nothing says why.',
    restartAfter: true,
    callSeconds: 10,
    pages: {
      '/': `<button onclick="window.open('/report')">Show report</button>${next}`,
      '/report': `<script>alert('The report is empty')</script><p>No rows`,
    },
    async run(t) {
      await t.open();
      await t.raw.click(await t.ref('Show report'));
      await t.sleep(500);
      await t.raw.snapshot();
      await t.raw.switchTab(1);
      t.assert(t.said.includes('The report is empty'), 'the alert was never shown');
      t.ok('dialog', await t.raw.dialog(true));
      t.ok('switchTab', await t.raw.switchTab(0));
      await t.click('Carry on');
      await t.expect('continued');
    },
  },
  {
    id: 'post-download-in-new-tab',
    fault: 'A form posts to a new tab that redirects to a download and closes, and the file is never named.',
    restartAfter: true,
    pages: {
      '/': `<form method="post" action="/export" target="_blank" rel="noopener"><button>Export table</button></form>${next}`,
      '/export': ({ res }) => res.writeHead(303, { location: '/file' }).end(),
      '/file': ({ send, report }) => {
        report('exported');
        send('a,b\n', { 'content-type': 'text/csv', 'content-disposition': 'attachment; filename="ledger2032.csv"' });
      },
    },
    async run(t) {
      await t.open();
      await t.click('Export table');
      await t.sleep(800);
      await t.click('Carry on');
      await t.expect('exported', 'continued');
      t.assert(t.said.includes('ledger2032'), 'no answer names the downloaded file');
    },
  },
];
