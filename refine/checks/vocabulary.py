"""The other words that the checks know. Chinese is in simplified script, and English in lower case."""

# Words that carry no meaning of their own in an instruction, or that rewording adds and removes freely.
STOP_WORDS = frozenset(
    """
    a about actually again agent ai all already also am an and any anything anyway anyways are as assistant at
    basically be because been being bit both btw but by cheers couple d did do does doing dude each either
    else erm etc even ever every everything few for from fyi get gets go goes going gonna got guy guys had
    has have having he hello her here heres hers hey hi him his hmm honestly how however i id if ill im imo
    in into is it its itself ive just keep kept kinda let like literally ll lol m make mate me mine my
    myself ngl nor note obviously of oh ok on once ones onto or our ours person please pls plus plz pretty
    quite re really remember right s seriously shall she simply so some something sorry stay still stuff
    such tbh thank thanks that thats the their theirs them then there theres these they thing things this
    tho those though thx to too u uh um up ur us use used user users uses using ve very want wants was way
    we well were what whatever when whenever where whether which while who whom whose why will with would
    yeah yep yes yo you your youre yours yourself
    called named since somebody someone
    """.split()  # noqa: SIM905
)
STOP_CHARACTERS = frozenset(
    "啥咱俺哎唉嘿诶哇噢喔嘞咯哟的地得了是在和与及或也都就还又吗呢吧啊呀哦嘛嗯哈啦呗额呃我你他她它们这"
    "那哪个些么什怎把被给让请很着之其要用应需将为对于以时等并且而但则如若该所有儿均到来去会"
)
STOP_PHRASES = (
    "用户|助手|要求|使用|采用|进行|统一|保持|如果|的话|时候|然后|另外|对了|谢谢|麻烦|记住|记得|注意|关于"
    "|这块|就行|就好|即可|因为|所以|其实|反正|一下|一点|一些|一起|一直|一样|一致|一切|一旦|万一|十分"
    "|情况下?|当然|怎么说|说实话|说白了|讲真|总之|总的来说|就是说|顺便说一句|顺便|话说|觉得|感觉|真的"
    "|有点|拜托|辛苦|[行好对]不$|家人们|谁懂|求求|救命|好了|好吧|大家|首先|其次|此外|同时|以及|或者|目前"
    "|务请|予以|加以|给予|内容|相关|任何|东西|里面"
)

# Each row holds everyday words that instructions use for one another.
SYNONYMS = """
    answer reply respond response
    short brief concise terse succinct concisely briefly
    run ran execute
    write wrote written
    change modify edit alter touch
    delete remove erase
    tell inform notify
    folder directory dir
    repo repository
    config configuration
    docs documentation
    begin start
    finish complete
    fix repair
    big large
    small tiny
    blunt frank frankly candid
    apologise apologize apology apologies
    答 回答 回复 答复 作答
    短 简短 简洁 精简 简练 简明
    跑 运行 执行
    改 修改 改动 更改 变更
    删 删除 删掉 移除
    写 编写 撰写 书写
    加 添加 增加 加入
    放 存放 放置
    存 保存 存储 储存
    问 询问 请示
    告 告诉 告知 通知
    装 安装
    录 目录 文件夹
    编 编造 捏造 虚构
    讲 讲解 解释
"""

# Each row holds names for one thing, and a rule that names it must go on naming it.
NAMED = """
    monday mondays 周一 星期一 礼拜一
    tuesday tuesdays 周二 星期二 礼拜二
    wednesday wednesdays 周三 星期三 礼拜三
    thursday thursdays 周四 星期四 礼拜四
    friday fridays 周五 星期五 礼拜五
    saturday saturdays 周六 星期六 礼拜六
    sunday sundays 周日 周天 星期日 星期天
    weekend weekends 周末
    weekday weekdays 工作日
    chinese 中文 汉语
    english 英文 英语
    japanese 日文 日语
    korean 韩文 韩语
    简体
    繁体
    全角
    半角
"""

# Each row holds alternatives, with a slash between the ways of saying one of them.
OPPOSITES = """
    before/prior/之前/以前/前 after/之后/以后/后
    first/先 last/最后
    start/begin/beginning/开头 end/结尾/末尾
    enable/开启/启用/打开 disable/关闭/关掉
    add/增加/添加/加上 remove/delete/drop/删除/删掉/去掉 keep/retain/保留
    inside/内部/里面 outside/外部/外面
    uppercase/大写 lowercase/小写
    public/公开 private/私有
    short/brief/terse/concise/简短/简洁 long/verbose/detailed/详细
    small/小 large/big/大
    tabs/制表符 spaces/空格
    single/单 double/双
    synchronous/sync/同步 asynchronous/async/异步
    manual/manually/手动 automatic/automatically/自动
    absolute/绝对 relative/相对
    morning/上午/早上 afternoon/下午 evening/night/晚上 凌晨
    微秒 毫秒 秒 分钟 hourly/小时 daily/天 weekly/周 monthly/月 yearly/年
    staging/预发 production/prod/live/生产/线上 local/本地 dev/开发 测试
    read/读 write/写
    foreground/前台 background/后台
    frontend/前端 backend/后端
    formal/正式 casual/informal
    metric imperial
    top/顶部/上方 bottom/底部/下方
    more/多 less/fewer/少
    real/真 fake/假
    primary/主 replica/从 分
    newest/latest/new/新 oldest/old/旧
    high/高 low/低
    dark/深色 light/浅色
    ascending/升序 descending/降序
    increase/提高 decrease/reduce/降低
    accept/approve/接受 reject/拒收
    show/显示 hide/隐藏
    百 千 万 亿
    pence/cents/分 pounds/dollars/euros/元
    millimetres/millimeters centimetres/centimeters metres/meters/米 kilometres/kilometers feet miles
    celsius fahrenheit
    毫米 厘米 米
    calendar/自然 business/working/工作
    litre/liter gallon pint
    分开/拆分 合并
    gram/克 kilogram/公斤/千克 pound/磅 ounce ton/吨 斤
    平方 亩 公顷
"""

# Tools whose names are also everyday words. Any word that no dictionary holds is taken for a name anyway.
TOOLS = frozenset(
    """
    ant apt bash black brew bun cargo curl docker fish flask git helm jest main mamba master maven mocha
    nano node pandas pip poetry prettier python react redis ruby ruff rust swift tox vim yarn
    """.split()  # noqa: SIM905
)
# After one of these, the next word is part of a command.
COMMANDS = frozenset(
    """
    alembic apt brew bun cargo conda docker dotnet git go gradle helm kubectl make manage.py mvn npm npx pip
    pnpm poetry rails restic ruff systemctl terraform uv yarn
    """.split()  # noqa: SIM905
)

SURNAMES = (
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗高郑梁谢宋唐许韩邓冯曹彭曾肖田董潘袁蔡蒋余杜叶程魏苏吕丁任"
    "卢姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫段雷龙黎史陶贺毛郝顾龚邵万覃武钱戴严莫"
    "孔向常汤康易乔赖文欧"
)

# Each row holds spellings of one unit.
UNITS = """
    ms millisecond milliseconds 毫秒
    s sec secs second seconds 秒 秒钟
    min mins minute minutes 分钟
    h hr hrs hour hours 小时 钟头
    d day days 天 日
    week weeks 周 星期
    month months 月
    year years 年
    am
    pm
    byte bytes 字节
    kb kib
    mb mib m 兆
    gb gib g gig gigs
    tb tib
    % percent
    px pixel pixels 像素
    pt point points
    rem
    em
    dpi
    frame frames 帧
    l litre litres liter liters 升
    bit bits
    times 次 遍
    inch inches 英寸
    us microsecond microseconds 微秒
    号
    degree degrees 度
    ml 毫升
    fps
    hz
    khz
    mhz
    qps rps
    v
    ma
    mm 毫米
    cm 厘米
    km 公里
    kg 公斤 千克
    $ usd dollar dollars 美元
    € eur euro euros 欧元
    £ gbp pound pounds 英镑
    ¥ rmb yuan 元 块
    line lines 行
    word words 词 单词
    character characters char chars 字 字符
    sentence sentences 句
    paragraph paragraphs 段
    page pages 页
    token tokens
    space spaces 空格
    tab tabs
    step steps 步
    epoch epochs 轮
    core cores 核
    kcal 大卡 千卡
"""
