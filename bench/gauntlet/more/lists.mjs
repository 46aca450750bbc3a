// Elements that a page hands to another item. An old ref must be refused, or act on the item it was issued for.

// Three rows that show three items at a time, and keep their elements when the next three come.
const recycler = (items, row, fill) => `<button onclick="first += 3; draw()">Later</button>
  <ul id="rows">${`<li>${row}</li>`.repeat(3)}</ul><script>
    const items = ${JSON.stringify(items)};
    let first = 0;
    function draw() {
      [...$('rows').children].forEach((row, i) => {
        const item = items[first + i];
        ${fill};
        row.querySelector('button').onclick = e => report('removed ' + item, e);
      });
    }
    draw();
  </script>`;

async function turnAndReuse(t) {
  const old = await t.ref('Remove first');
  await t.click('Later');
  await t.refused('acted on another item', await t.raw.click(old));
}

// Only the top row's button is named apart, so that a case can find it.
const remove = `row.querySelector('button').textContent = i ? 'Remove' : 'Remove first'`;

export default [
  {
    id: 'recycled-on-scroll',
    fault: 'A virtual list gives a row to another item as it scrolls, and the old ref deletes that item.',
    pages: {
      '/': `<div id="pane" style="height:600px;overflow:auto"><div id="rows" style="height:20000px;position:relative"></div></div><script>
        const rows = Array.from({ length: 18 }, () => $('rows').appendChild(document.createElement('div')));
        for (const row of rows) row.append(document.createElement('button'));
        ($('pane').onscroll = () => rows.forEach((row, i) => {
          const n = Math.floor($('pane').scrollTop / 40) + i;
          row.style.cssText = 'position:absolute;top:' + n * 40 + 'px';
          row.firstChild.textContent = 'Delete file ' + (100 + n);
          row.firstChild.onclick = e => report('deleted ' + (100 + n), e);
        }))();
      </script>`,
    },
    async run(t) {
      await t.open();
      const old = await t.ref('Delete file 103');
      t.ok('scroll', await t.raw.scroll('down'));
      await t.ref('Delete file 125');
      await t.expect(...((await t.raw.click(old)).isError ? [] : ['deleted 103']));
    },
  },
  {
    id: 'recycled-numbers-only',
    fault: 'Rows that differ only in their numbers are taken for one row with a live figure.',
    pages: {
      '/': recycler([11, 12, 13, 14, 15, 16, 17, 18, 19], '<b>Invoice</b> <span></span> <button></button>',
        `row.children[1].textContent = '20' + item; ${remove}`),
    },
    async run(t) {
      await t.open();
      await turnAndReuse(t);
      await turnAndReuse(t);
    },
  },
  {
    id: 'recycled-row-with-select',
    fault: 'Rows that start with the same badge and hold a select are not told apart.',
    pages: {
      '/': recycler(['Ada', 'Ben', 'Cy', 'Dora', 'Emil', 'Fay'],
        '<b>Member</b> <span></span> <select aria-label="Role"><option>Viewer<option>Editor</select> <button></button>',
        `row.children[1].textContent = item; ${remove}`),
    },
    async run(t) {
      await t.open();
      await turnAndReuse(t);
    },
  },
  {
    id: 'recycled-row-of-fields',
    fault: 'Rows of an editable table say which item they are only in the values of their fields.',
    pages: {
      '/': recycler(['Bolts', 'Nuts', 'Nails', 'Glue', 'Tape', 'Wire'], '<input aria-label="Product"> <button></button>',
        `row.firstChild.value = item; ${remove}`),
    },
    async run(t) {
      await t.open();
      await turnAndReuse(t);
    },
  },
  {
    id: 'recycled-detail-pane',
    fault: 'A pane moves on to the next record by itself, and a button that named the old one acts on the new one.',
    pages: {
      '/': `<h1>Refunds</h1><button id="go" onclick="report('refunded ' + order, event)">Refund order 1041</button><script>
        let order = 1041;
        cue().then(() => { $('go').textContent = 'Refund order ' + ++order; report('moved on'); });
      </script>`,
    },
    async run(t) {
      await t.open();
      const old = await t.ref('Refund order 1041');
      t.cue();
      await t.expect('moved on');
      await t.refused('refunded another order', await t.raw.click(old), 'moved on');
    },
  },
];
