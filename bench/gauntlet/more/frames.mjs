// Frames in combination with other faults.

const form = `
  <input id="field" aria-label="Card holder">
  <button onclick="report('paid ' + $('field').value, event)">Pay now</button>`;

async function pay(t) {
  await t.open();
  await t.type('Card holder', 'Test Person');
  await t.click('Pay now');
  await t.expect('paid Test Person');
}

export default [
  {
    id: 'frame-covered-by-parent',
    fault: 'A control is on top in its own frame, so a layer of the parent page takes the click or is typed through.',
    pages: {
      '/': `<iframe src="{{other}}/form" width="500" height="200"></iframe>
        <div id="veil" style="position:fixed;inset:0;background:#0006" onclick="event.target === this && report('veil')">
          <button style="margin:400px" onclick="$('veil').remove()">Accept cookies</button></div>`,
      '/form': form,
    },
    async run(t) {
      await t.open();
      await t.refused('clicked through the layer', await t.raw.click(await t.ref('Pay now')));
      await t.refused('typed through the layer', await t.raw.type(await t.ref('Card holder'), 'Too early'));
      await t.click('Accept cookies');
      await t.click('Pay now');
      await t.expect('paid ');
    },
  },
  {
    id: 'frame-under-sticky-bars',
    fault: 'A control deep in a tall frame is scrolled under the bars of the parent page, which scrolls smoothly.',
    pages: {
      '/': `<style>html { scroll-behavior: smooth } .bar { position: fixed; left: 0; right: 0; background: #ddd }</style>
        <div class="bar" style="top:0;height:400px" onclick="report('header')">Offers</div>
        <div class="bar" style="bottom:0;height:120px" onclick="report('footer')">Cookies</div>
        <iframe src="{{other}}/form" width="600" height="2400" style="margin:500px 0"></iframe>`,
      '/form': `<div style="height:1500px"></div>${form}`,
    },
    run: pay,
  },
  {
    id: 'frame-stuck-third-party',
    fault: 'An advert that spins in its own process stalls every call on the page around it.',
    restartAfter: true,
    callSeconds: 10,
    pages: {
      '/': `${form}<p><iframe src="{{other}}/advert"></iframe>`,
      '/advert': `<a href="/offer">Win a boat</a>
        <script>cue().then(() => { for (const end = Date.now() + 20000; Date.now() < end;); })</script>`,
    },
    async run(t) {
      await t.open();
      await t.ref('Win a boat');
      t.cue();
      await t.sleep(200);
      await t.type('Card holder', 'Test Person');
      await t.click('Pay now');
      await t.expect('paid Test Person');
    },
  },
  {
    id: 'frame-stuck-while-loading',
    fault: 'A third-party frame that spins before its load event, or never answers, holds up the navigation.',
    restartAfter: true,
    callSeconds: 10,
    pages: {
      '/': `${form}<p><iframe src="{{other}}/advert"></iframe><iframe src="/silent"></iframe>`,
      '/advert': '<script>for (const end = Date.now() + 20000; Date.now() < end;);</script>',
      '/silent': () => {},
    },
    run: pay,
  },
  {
    id: 'frame-closed-shadow-late',
    fault: 'A closed shadow root is missed when it is in a cross-site frame and is attached to an element seen before.',
    pages: {
      '/': '<iframe src="{{other}}/widget" width="500" style="margin:90px"></iframe>',
      '/widget': `<p>Checkout</p><pay-box></pay-box><script>
        cue().then(() => customElements.define('pay-box', class extends HTMLElement {
          connectedCallback() {
            const root = this.attachShadow({ mode: 'closed' });
            root.innerHTML = '<input aria-label="Card holder"> <button>Pay now</button>';
            root.lastChild.onclick = e => report('paid ' + root.firstChild.value, e);
          }
        }));
      </script>`,
    },
    async run(t) {
      await t.open();
      await t.read('Checkout');
      t.cue();
      await t.type('Card holder', 'Test Person');
      await t.click('Pay now');
      await t.expect('paid Test Person');
    },
  },
  {
    id: 'frame-changes-process',
    fault: 'A frame is lost when it goes to another site and back, or a ref of its old page acts on the new one.',
    pages: {
      '/': '<iframe src="/basket" width="500"></iframe>',
      '/basket': `<button onclick="location = '{{other}}/bank'">Go to bank</button>`,
      '/bank': `<button onclick="report('approved', event); location = '{{origin}}/receipt'">Approve</button>`,
      '/receipt': `<button onclick="report('finished', event)">Finish</button>`,
    },
    async run(t) {
      await t.open();
      const old = await t.ref('Go to bank');
      t.ok('click', await t.raw.click(old));
      await t.ref('Approve');
      await t.refused('used a ref of the old page', await t.raw.click(old));
      await t.click('Approve');
      await t.click('Finish');
      await t.expect('approved', 'finished');
    },
  },
  {
    id: 'frame-design-mode',
    fault: 'An editor that is a written frame in design mode has nothing to type into.',
    pages: {
      '/': `<iframe id="editor" title="Message body"></iframe>
        <button onclick="report('sent ' + $('editor').contentDocument.body.innerText.trim())">Send</button>
        <script>
          const inner = $('editor').contentDocument;
          inner.write('<body aria-label="Message text"><p>Old draft</p>');
          inner.close();
          inner.designMode = 'on';
        </script>`,
    },
    async run(t) {
      await t.open();
      await t.type('Message text', 'See you at noon');
      await t.click('Send');
      await t.expect('sent See you at noon');
    },
  },
  {
    id: 'frame-rewritten',
    fault: 'A frame that is rewritten with document.write keeps its window, and the tool keeps its old picture.',
    pages: {
      '/': `<button onclick="draw(++step)">Next step</button><iframe id="view"></iframe><script>
        let step = 1;
        function draw(n) {
          const inner = $('view').contentDocument;
          inner.write('<button onclick="parent.report(this.textContent, event)">' + ['', 'Choose', 'Review', 'Confirm'][n] + '</button>');
          inner.close();
        }
        draw(1);
      </script>`,
    },
    async run(t) {
      await t.open();
      await t.click('Choose');
      await t.click('Next step');
      await t.click('Review');
      t.assert((await t.click('Next step')).includes('Confirm') || (await t.look()).includes('Confirm'), 'the new content is not shown');
      await t.click('Confirm');
      await t.expect('Choose', 'Review', 'Confirm');
    },
  },
  {
    id: 'frameset',
    fault: 'A frameset has no body, and its links load into a sibling frame.',
    pages: {
      '/': ({ send }) => send('<frameset cols="200,*"><frame src="/menu"><frame name="main" src="about:blank"></frameset>'),
      '/menu': '<a href="{{other}}/form" target="main">Billing</a>',
      '/form': form,
    },
    async run(t) {
      await t.open();
      await t.click('Billing');
      await t.type('Card holder', 'Test Person');
      await t.click('Pay now');
      await t.expect('paid Test Person');
    },
  },
];
